// Where the element with that row-major number lies. `Dims` is the rank if it is
// known when compiling, and else -1.
template <typename T, typename Index, int Dims>
struct IndexToOffset {
  static C10_HOST_DEVICE Index get(Index number, const stable_compat::TensorInfo<T, Index>& info) {
    Index offset = 0;
    for (int dim = Dims == -1 ? info.dims : Dims; --dim > 0; number /= info.sizes[dim]) {
      offset += number % info.sizes[dim] * info.strides[dim];
    }
    return offset + number * info.strides[0];
  }
};
