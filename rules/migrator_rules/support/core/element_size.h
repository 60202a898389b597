// torch numbers the dtypes as the enum does, and keeps that for its saved files.
inline size_t element_size(torch::headeronly::ScalarType dtype) {
  return aoti_torch_dtype_element_size(static_cast<int32_t>(dtype));
}
