// TORCH_BOX for a kernel with types such as int, float or a Tensor& result,
// which TORCH_BOX itself would misread or refuse.
template <auto Kernel>
auto boxed() {
  using Source = std::integral_constant<decltype(Kernel), Kernel>;
  return stable_compat::box_widened<Source>(Kernel);
}
