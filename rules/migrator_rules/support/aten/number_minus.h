// `number - tensor`. ATen first casts the number to the tensor's dtype.
inline torch::stable::Tensor number_minus(
    const stable_compat::Scalar& number,
    const torch::stable::Tensor& tensor) {
  const auto filled =
      stable_compat::fill_number(torch::stable::empty_like(tensor), number);
  return stable_compat::sub_tensors(filled, tensor, 1);
}
