// A range of bytes in a buffer.
struct MpsRange {
  size_t location, length;
};
