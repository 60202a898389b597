inline void check_all_same_gpu(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  const auto index = [](auto& tensor) { return tensor.get_device_index(); };
  const auto alike = [=](auto& a, auto& b) {
    if (a->is_cpu() || b->is_cpu()) {
      std::ostringstream text;
      text << "Tensor for " << (a->is_cpu() ? a : b) << " is on CPU, ";
      if (a->is_cpu() && b->is_cpu()) {
        text << "Tensor for " << b << " is on CPU, ";
      }
      text << "but expected it to be on GPU (while checking arguments for ";
      STD_TORCH_CHECK(false, text.str(), from, ")");
    }
    return index(*a) == index(*b);
  };
  stable_compat::check_alike(from, args, "the same device", "device ", alike, index);
}
