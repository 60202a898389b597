// The extent of a grid or of a threadgroup.
struct MpsSize {
  size_t width, height, depth;

  MpsSize(size_t width = 0, size_t height = 1, size_t depth = 1)
      : width(width), height(height), depth(depth) {}
};
