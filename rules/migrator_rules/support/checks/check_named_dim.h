inline void check_named_dim(
    const char* from,
    const torch::stable::Tensor& tensor,
    const char* name,
    int position,
    int64_t dim) {
  stable_compat::check_dim(from, {tensor, name, position}, dim);
}
