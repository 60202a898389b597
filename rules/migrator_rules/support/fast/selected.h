// `self[i][j]...`, one step at a time.
inline torch::stable::Tensor selected(
    torch::stable::Tensor self,
    torch::headeronly::IntHeaderOnlyArrayRef indices) {
  for (const int64_t index : indices) {
    self = stable_compat::tensor_op("aten::select", "int", self, int64_t{0}, index);
  }
  return self;
}
