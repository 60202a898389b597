// A 0-dim CPU tensor that holds `number` exactly: bool, int64 or float64.
inline torch::stable::Tensor number_tensor(const stable_compat::Scalar& number) {
  AtenTensorHandle made = nullptr;
  stable_compat::check_shim(
      number.isFloatingPoint()
          ? aoti_torch_scalar_to_tensor_float64(number.toDouble(), &made)
          : number.isBoolean()
          ? aoti_torch_scalar_to_tensor_bool(number.toBool(), &made)
          : aoti_torch_scalar_to_tensor_int64(number.toLong(), &made),
      "scalar_to_tensor");
  return torch::stable::Tensor(made);
}
