// A reserved place in a generator's stream, for a kernel's parameter. The
// interface is that of ATen's PhiloxCudaState. In a captured CUDA graph, the
// seed and the offset lie in device memory, which each replay fills anew.
struct PhiloxCudaState {
  union Payload {
    uint64_t val;
    int64_t* ptr;
  };
  Payload seed_{}, offset_{};
  uint64_t offset_intragraph_ = 0;
  bool captured_ = false;

  PhiloxCudaState() = default;
  PhiloxCudaState(uint64_t seed, uint64_t offset) : seed_{seed}, offset_{offset} {}
  PhiloxCudaState(int64_t* seed, int64_t* offset, uint64_t offset_in_graph)
      : offset_intragraph_(offset_in_graph), captured_(true) {
    seed_.ptr = seed;
    offset_.ptr = offset;
  }
};
