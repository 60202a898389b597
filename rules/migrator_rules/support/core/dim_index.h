// Counts a negative dimension from the end, and raises IndexError for one that is
// out of range. A scalar has one to name, unless `scalar_has_one` is false.
inline int64_t dim_index(int64_t dim, int64_t rank, bool scalar_has_one = true) {
  if (rank < 0) {
    stable_compat::raise<std::out_of_range>("Rank cannot be negative but got ", rank);
  }
  if (rank == 0 && !scalar_has_one) {
    stable_compat::raise<std::out_of_range>(
        "Dimension specified as ", dim, " but tensor has no dimensions");
  }
  rank = std::max<int64_t>(rank, 1);
  if (dim < -rank || dim >= rank) {
    stable_compat::raise<std::out_of_range>(
        "Dimension out of range (expected to be in range of [", -rank, ", ",
        rank - 1, "], but got ", dim, ")");
  }
  return dim < 0 ? dim + rank : dim;
}
