// What an MpsBuffer refers to. The shim gives the host no access to device
// memory, so memory that both sides use exists twice and is copied across.
struct MpsMemory {
  torch::stable::Tensor tensor; // on the device; any view of the storage
  char* host = nullptr; // the host's side of the whole storage, if it has one
  std::optional<torch::stable::Tensor> host_owner;
  bool is_torchs = false; // torch's ops use the storage too

  static std::shared_ptr<MpsMemory> of(torch::stable::Tensor tensor) {
    // A buffer in a static variable may outlive torch's allocator.
    static bool is_exiting = std::atexit([] { is_exiting = true; }) != 0;
    return {new MpsMemory{std::move(tensor)}, [](MpsMemory* memory) {
              if (!is_exiting) {
                delete memory;
              }
            }};
  }
};
