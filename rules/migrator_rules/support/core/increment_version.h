// Tells autograd that the elements were written. A copy onto itself counts as a
// write, and returns before it touches any element.
inline void increment_version(const torch::stable::Tensor& tensor) {
  const stable_compat::NoGradGuard not_recorded;
  stable_compat::tensor_op("aten::copy_", "", tensor, tensor, false);
}
