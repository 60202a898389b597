inline void check_layout(
    const char* from,
    torch::headeronly::HeaderOnlyArrayRef<torch::stable::Tensor> tensors,
    torch::headeronly::Layout layout) {
  for (const auto& tensor : tensors) {
    STD_TORCH_CHECK(
        !tensor.defined() || tensor.layout() == layout,
        "Expected tensor to have ", stable_compat::show_layout(layout),
        " Layout, but got tensor with ", stable_compat::show_layout(tensor.layout()),
        " Layout (while checking arguments for ", from, ")");
  }
}
