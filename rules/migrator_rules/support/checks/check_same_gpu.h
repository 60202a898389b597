inline void check_same_gpu(
    const char* from,
    const stable_compat::TensorArg& a,
    const stable_compat::TensorArg& b) {
  const auto on_cpu = [](const stable_compat::TensorArg& arg) {
    return arg->is_cpu()
        ? stable_compat::concatenated("Tensor for ", arg, " is on CPU, ")
        : "";
  };
  STD_TORCH_CHECK(
      !a->is_cpu() && !b->is_cpu(),
      on_cpu(a), on_cpu(b), "but expected it to be on GPU",
      " (while checking arguments for ", from, ")");
  STD_TORCH_CHECK(
      a->get_device_index() == b->get_device_index(),
      "Expected tensor for ", a, " to have the same device as tensor for ", b,
      "; but device ", a->get_device_index(),
      " does not equal ", b->get_device_index(),
      " (while checking arguments for ", from, ")");
}

inline void check_same_gpu(
    const char* from,
    std::initializer_list<stable_compat::TensorArg> args) {
  stable_compat::for_each_pair(
      args, [=](auto& a, auto& b) { check_same_gpu(from, a, b); });
}
