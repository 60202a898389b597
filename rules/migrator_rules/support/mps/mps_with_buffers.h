// Runs GPU work on the buffers. Those that the host also uses are copied to
// the device before it, and back after it.
template <typename Work>
void mps_with_buffers(const std::vector<stable_compat::MpsBuffer>& buffers, const Work& work) {
  std::map<stable_compat::MpsMemory*, torch::stable::Tensor> sent;
  for (const auto& buffer : buffers) {
    auto* memory = buffer.memory();
    if (memory && memory->host && !sent.count(memory)) {
      sent.emplace(memory, stable_compat::mps_upload(memory->tensor, memory->host));
    }
  }
  work();
  for (const auto& [memory, before] : sent) {
    const auto after = torch::stable::to(memory->tensor, before.device());
    // What was only read may be read-only, or overlap what was written.
    const auto* was = static_cast<const char*>(before.const_data_ptr());
    const auto* now = static_cast<const char*>(after.const_data_ptr());
    for (int64_t i = 0, count = after.numel(); i < count; ++i) {
      if (now[i] != was[i]) {
        memory->host[i] = now[i];
      }
    }
  }
}
