// Stands for a pipeline's largest threadgroup, which the shim does not tell.
// It sizes grids only: no kernel is dispatched in groups derived from it.
inline constexpr size_t mps_nominal_group_size = 1024;
