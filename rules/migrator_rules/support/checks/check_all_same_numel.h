inline void check_all_same_numel(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  const auto numel = [](auto& tensor) { return tensor.numel(); };
  const auto alike = [=](auto& a, auto& b) { return numel(*a) == numel(*b); };
  stable_compat::check_alike(from, args, "same number of elements", "", alike, numel);
}
