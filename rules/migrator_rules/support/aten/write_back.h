// Stores the result of an op that has no in-place form in the stable ABI.
inline void write_back(
    torch::stable::Tensor target,
    const torch::stable::Tensor& result) {
  STD_TORCH_CHECK(
      stable_compat::number_kind(result) <= stable_compat::number_kind(target),
      "result type ",
      torch::headeronly::toString(result.scalar_type()),
      " can't be cast to the desired output type ",
      torch::headeronly::toString(target.scalar_type()));
  stable_compat::check_shim(
      aoti_torch_copy_(target.get(), result.get(), /*non_blocking=*/0), "copy_");
}
