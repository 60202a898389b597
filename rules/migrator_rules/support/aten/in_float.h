// Applies `formula` as ATen's activations do: to floating-point tensors only,
// and in float32 where they are narrower.
template <typename Formula>
torch::stable::Tensor in_float(
    const char* op,
    const torch::stable::Tensor& self,
    const Formula& formula) {
  const auto dtype = self.scalar_type();
  STD_TORCH_CHECK(
      stable_compat::number_kind(dtype) == NumberKind::Floating,
      "\"",
      op,
      self.is_cuda() ? "_cuda" : "_cpu",
      "\" not implemented for '",
      torch::headeronly::toString(dtype),
      "'");
  if (self.element_size() >= 4) {
    return formula(self);
  }
  const auto wide = torch::stable::to(self, torch::headeronly::ScalarType::Float);
  return torch::stable::to(formula(wide), dtype);
}
