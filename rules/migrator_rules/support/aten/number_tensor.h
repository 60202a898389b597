// A 0-dim CPU tensor that holds `number` exactly: bool, int64, float64 or
// complex128. It is a template since a project's older Scalar is always real.
template <typename Complex = torch::headeronly::complex<double>>
torch::stable::Tensor number_tensor(const stable_compat::Scalar& number) {
  AtenTensorHandle made = nullptr;
  if constexpr (std::is_constructible_v<Scalar, Complex>) {
    if (number.kind() == NumberKind::Complex) {
      stable_compat::check_shim(
          aoti_torch_scalar_to_tensor_complex128(number.to<Complex>(), &made),
          "scalar_to_tensor");
      return torch::stable::Tensor(made);
    }
  }
  stable_compat::check_shim(
      number.isFloatingPoint()
          ? aoti_torch_scalar_to_tensor_float64(number.toDouble(), &made)
          : number.isBoolean()
          ? aoti_torch_scalar_to_tensor_bool(number.toBool(), &made)
          : aoti_torch_scalar_to_tensor_int64(number.toLong(), &made),
      "scalar_to_tensor");
  return torch::stable::Tensor(made);
}
