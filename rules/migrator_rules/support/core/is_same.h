// Whether both are one tensor, and not merely views of the same elements. Each
// tensor keeps its own array of sizes, so that array's address identifies it.
inline bool is_same(const torch::stable::Tensor& a, const torch::stable::Tensor& b) {
  return a.sizes().data() == b.sizes().data();
}
