// `at::empty` on the GPU of `like`, by one op where new_empty takes two. It
// declines odd sizes and other devices. On the CPU this shim would go round the
// dispatcher, and so round any mode and the fill of deterministic algorithms.
inline std::optional<torch::stable::Tensor> allocated(
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype) {
  std::array<int64_t, 8> strides;
  if (!like.is_cuda() || size.size() > strides.size() || !stable_compat::is_strided_layout(like)) {
    return std::nullopt;
  }
  uint64_t count = 1; // if it overflows, torch refuses the sizes
  for (size_t dim = size.size(); dim-- > 0;) {
    if (size[dim] <= 0) {
      return std::nullopt;
    }
    strides[dim] = static_cast<int64_t>(count);
    count *= static_cast<uint64_t>(size[dim]);
  }
  int32_t code = 0;
  if (dtype) {
    code = torch::stable::detail::to<int32_t>(torch::stable::detail::from(*dtype));
  } else {
    stable_compat::check_shim(aoti_torch_get_dtype(like.get(), &code), "dtype");
  }
  const auto rank = static_cast<int64_t>(size.size());
  const int32_t cuda = aoti_torch_device_type_cuda();
  AtenTensorHandle made = nullptr;
  stable_compat::check_shim(
      aoti_torch_empty_strided(
          rank, size.data(), strides.data(), code, cuda, like.get_device_index(), &made),
      "aten::empty_strided");
  return torch::stable::Tensor(made);
}
