// As in ATen, a tensor that is already contiguous costs no dispatcher call.
inline torch::stable::Tensor contiguous(const torch::stable::Tensor& self) {
  return self.is_contiguous() ? self : torch::stable::contiguous(self);
}
