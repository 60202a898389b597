inline size_t element_size(torch::headeronly::ScalarType dtype) {
  return aoti_torch_dtype_element_size(
      torch::stable::detail::to<int32_t>(torch::stable::detail::from(dtype)));
}
