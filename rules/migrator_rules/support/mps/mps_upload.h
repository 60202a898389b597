// Fills a uint8 MPS tensor from the host, and returns a CPU copy of the bytes.
// It waits for the GPU.
inline torch::stable::Tensor mps_upload(torch::stable::Tensor target, const void* bytes) {
  auto staged = torch::stable::empty({target.numel()}, torch::headeronly::ScalarType::Byte);
  std::memcpy(staged.mutable_data_ptr(), bytes, target.numel());
  torch::stable::copy_(target, staged);
  return staged;
}
