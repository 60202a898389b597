// Calls the C shim of new_empty or new_zeros. Their torch::stable wrappers look
// the op up by name and box its arguments, which a tiny kernel notices.
template <typename Shim>
torch::stable::Tensor made_on(
    Shim shim,
    const char* name,
    const torch::stable::Tensor& like,
    torch::headeronly::IntHeaderOnlyArrayRef size,
    std::optional<torch::headeronly::ScalarType> dtype) {
  int32_t code = dtype
      ? torch::stable::detail::to<int32_t>(torch::stable::detail::from(*dtype))
      : 0;
  AtenTensorHandle made = nullptr;
  stable_compat::check_shim(
      shim(
          like.get(),
          size.data(),
          static_cast<int64_t>(size.size()),
          dtype ? &code : nullptr,
          /*layout=*/nullptr,
          /*device=*/nullptr,
          /*device_index=*/0,
          /*pin_memory=*/nullptr,
          &made),
      name);
  return torch::stable::Tensor(made);
}
