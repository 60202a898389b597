// `zeros_on` in the steps of `at::zeros`, which are fewer than those of new_zeros.
// Unlike `torch::zeros`, it counts the zeroing in the tensor's version.
inline torch::stable::Tensor zeroed_on(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype = std::nullopt) {
  if (auto made = stable_compat::allocated(like, size, dtype)) {
    stable_compat::check_shim(aoti_torch_zero_(made->get()), "aten::zero_");
    return std::move(*made);
  }
  return stable_compat::zeros_on(like, size, dtype);
}
