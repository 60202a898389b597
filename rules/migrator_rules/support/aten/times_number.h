// tensor * factor, without an op where the factor is 1.
inline torch::stable::Tensor times_number(
    const torch::stable::Tensor& tensor,
    double factor) {
  return factor == 1
      ? tensor
      : stable_compat::number_op("aten::mul", "Tensor", tensor, factor);
}
