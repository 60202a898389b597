// What torch.get_default_dtype() returns.
inline torch::headeronly::ScalarType default_dtype() {
  return torch::stable::empty({0}).scalar_type();
}
