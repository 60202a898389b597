// Stand-in: the vector types that host code shares with its shaders.
#pragma once

#define MIGRATE_VECTOR(name, scalar, count)                             \
  typedef scalar simd_##name##count __attribute__((ext_vector_type(count))); \
  typedef simd_##name##count vector_##name##count;                      \
  namespace simd {                                                      \
  using name##count = simd_##name##count;                               \
  }                                                                     \
  template <typename... Parts>                                          \
  simd_##name##count simd_make_##name##count(Parts...);
#define MIGRATE_VECTORS(name, scalar) \
  MIGRATE_VECTOR(name, scalar, 2) MIGRATE_VECTOR(name, scalar, 3) MIGRATE_VECTOR(name, scalar, 4)
MIGRATE_VECTORS(float, float)
MIGRATE_VECTORS(int, int)
MIGRATE_VECTORS(uint, unsigned)
MIGRATE_VECTORS(long, long)
#undef MIGRATE_VECTORS
#undef MIGRATE_VECTOR
