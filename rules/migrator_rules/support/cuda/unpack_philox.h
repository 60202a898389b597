// The seed and the offset.
C10_HOST_DEVICE inline std::tuple<uint64_t, uint64_t> unpack_philox(stable_compat::PhiloxCudaState state) {
  const uint64_t seed = state.captured_ ? *state.seed_.ptr : state.seed_.val;
  const uint64_t offset =
      state.captured_ ? *state.offset_.ptr + state.offset_intragraph_ : state.offset_.val;
  return {seed, offset};
}
