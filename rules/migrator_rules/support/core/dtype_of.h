// The dtype of a tensor that may be undefined.
inline torch::headeronly::ScalarType dtype_of(const torch::stable::Tensor& tensor) {
  return tensor.defined() ? tensor.scalar_type() : torch::headeronly::ScalarType::Undefined;
}
