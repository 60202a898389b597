// `call_op` for an op that returns one tensor.
template <typename... Args>
torch::stable::Tensor
tensor_op(const char* name, const char* overload, const Args&... args) {
  return stable_compat::call_op<torch::stable::Tensor>(name, overload, args...);
}
