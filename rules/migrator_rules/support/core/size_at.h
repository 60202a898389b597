// `tensor.size(dim)`, which raises IndexError for a dimension that it lacks.
inline int64_t size_at(const torch::stable::Tensor& tensor, int64_t dim) {
  return tensor.size(stable_compat::dim_index(dim, tensor.dim(), false));
}
