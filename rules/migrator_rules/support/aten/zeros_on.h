// Zeros on the device of `like`, and by default of its dtype.
inline torch::stable::Tensor zeros_on(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype = std::nullopt) {
  return stable_compat::made_on(
      aoti_torch_aten_new_zeros, "aten::new_zeros", like, size, dtype);
}
