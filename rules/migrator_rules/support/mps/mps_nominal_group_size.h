// Stands for a pipeline's largest threadgroup, which the shim does not tell.
// Where the code does not cap it, it only sizes the grid.
inline constexpr size_t mps_nominal_group_size = 1024;
