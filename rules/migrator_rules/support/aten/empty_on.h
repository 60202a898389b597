// An uninitialised tensor on the device of `like`, and by default of its dtype.
inline torch::stable::Tensor empty_on(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype = std::nullopt) {
  if (auto made = stable_compat::allocated(like, size, dtype)) {
    return std::move(*made);
  }
  return stable_compat::made_on(
      aoti_torch_aten_new_empty, "aten::new_empty", like, size, dtype);
}
