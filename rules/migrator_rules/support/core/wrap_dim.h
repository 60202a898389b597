// Counts a negative dimension from the end. A scalar has one to name.
inline int64_t wrap_dim(int64_t dim, int64_t rank) {
  rank = std::max<int64_t>(rank, 1);
  STD_TORCH_CHECK(
      -rank <= dim && dim < rank,
      "Dimension out of range (expected to be in range of [", -rank, ", ",
      rank - 1, "], but got ", dim, ")");
  return dim < 0 ? dim + rank : dim;
}
