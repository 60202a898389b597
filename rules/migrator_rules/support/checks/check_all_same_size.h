inline void check_all_same_size(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  const auto alike = [](auto& a, auto& b) { return a->sizes().equals(b->sizes()); };
  const auto sizes = [](auto& tensor) { return stable_compat::show(tensor.sizes()); };
  stable_compat::check_alike(from, args, "same size", "", alike, sizes);
}
