// torch's caching allocator. A block belongs to the current device and stream.
struct CUDAAllocator {
  struct Release {
    void operator()(void* block) const { aoti_torch_cuda_caching_allocator_raw_delete(block); }
  };
  using DataPtr = std::unique_ptr<void, Release>;

  static CUDAAllocator* get() {
    static CUDAAllocator allocator;
    return &allocator;
  }
  static void* raw_alloc(size_t bytes) {
    void* block = nullptr;
    stable_compat::check_shim(aoti_torch_cuda_caching_allocator_raw_alloc(bytes, &block), "raw_alloc");
    return block;
  }
  static void* raw_alloc_with_stream(size_t bytes, cudaStream_t stream) {
    const stable_compat::CUDAStreamGuard on_stream(stable_compat::CUDAStream::external(stream));
    return raw_alloc(bytes);
  }
  static void raw_delete(void* block) {
    stable_compat::check_shim(aoti_torch_cuda_caching_allocator_raw_delete(block), "raw_delete");
  }
  static DataPtr allocate(size_t bytes) { return DataPtr(raw_alloc(bytes)); }
  static void* raw_allocate(size_t bytes) { return raw_alloc(bytes); }
  static void raw_deallocate(void* block) { raw_delete(block); }
};
