// Whether `tensor` has any of the sparse layouts.
inline bool is_sparse_layout(const torch::stable::Tensor& tensor) {
  int32_t layout = 0;
  stable_compat::check_shim(
      aoti_torch_get_layout(tensor.get(), &layout), "layout");
  return layout != aoti_torch_layout_strided() &&
      layout != aoti_torch_layout_jagged() &&
      layout != aoti_torch_layout__mkldnn();
}
