// Whether `tensor` has the ordinary, dense layout.
inline bool is_strided_layout(const torch::stable::Tensor& tensor) {
  int32_t layout = 0;
  stable_compat::check_shim(
      aoti_torch_get_layout(tensor.get(), &layout), "layout");
  return layout == aoti_torch_layout_strided();
}
