inline void check_all_same_gpu(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  const auto index = [](auto& tensor) { return tensor.get_device_index(); };
  const auto on_cpu = [](auto& arg) {
    return arg->is_cpu() ? stable_compat::concatenated("Tensor for ", arg, " is on CPU, ") : "";
  };
  const auto alike = [=](auto& a, auto& b) {
    STD_TORCH_CHECK(
        !a->is_cpu() && !b->is_cpu(), on_cpu(a), on_cpu(b),
        "but expected it to be on GPU (while checking arguments for ", from, ")");
    return index(*a) == index(*b);
  };
  stable_compat::check_alike(from, args, "the same device", "device ", alike, index);
}
