// A tensor's type as Python showed it in ATen's errors.
inline std::string tensor_type_name(const torch::stable::Tensor& tensor) {
  return tensor.defined() ? stable_compat::type_name(tensor, /*in_error=*/true) : "UndefinedType";
}
