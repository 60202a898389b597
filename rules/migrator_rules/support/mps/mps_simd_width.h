// The threads in a SIMD group, on every Apple GPU.
inline constexpr size_t mps_simd_width = 32;
