// The host's copy of a buffer. The first call waits for the GPU.
inline void* mps_contents(const stable_compat::MpsBuffer& buffer) {
  auto* memory = buffer.memory();
  if (!memory) {
    return nullptr;
  }
  STD_TORCH_CHECK(!memory->is_torchs, "The host cannot reach an MPS tensor's memory");
  if (!memory->host) {
    memory->host_owner = torch::stable::to(
        memory->tensor, torch::stable::Device(torch::headeronly::DeviceType::CPU));
    memory->host = static_cast<char*>(memory->host_owner->mutable_data_ptr());
  }
  return memory->host + buffer.start();
}
