// The largest threadgroup that any Apple GPU allows. It stands for a pipeline's
// own limit where the code caps that, or where it only sizes the grid.
inline constexpr size_t mps_nominal_group_size = 1024;
