inline void check_dim_size(
    const torch::stable::Tensor& tensor,
    int64_t rank,
    int64_t dim,
    int64_t size) {
  STD_TORCH_CHECK(
      tensor.dim() == rank && stable_compat::size_at(tensor, dim) == size,
      "Expected a tensor of dimension ", rank, " and tensor.size[", dim, "] == ", size,
      " but got: dimension ", tensor.dim(), " and tensor.size[", dim,
      "] = ", stable_compat::size_at(tensor, dim));
}
