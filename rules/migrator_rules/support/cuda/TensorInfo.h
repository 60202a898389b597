// A tensor's address and geometry, by value, for a kernel's parameter. The interface is that of
// ATen's TensorInfo.
template <typename T, typename Index>
struct TensorInfo {
  TensorInfo() : data(nullptr), dims(0) {}
  template <typename Integer>
  TensorInfo(T* data, int dims, const Integer* new_sizes, const Integer* new_strides)
      : data(data), dims(dims) {
    STD_TORCH_CHECK(dims < stable_compat::kMaxInfoDims, "CUDA Tensors cannot have more than 25 dimensions");
    std::copy_n(new_sizes, dims, sizes);
    std::copy_n(new_strides, dims, strides);
  }
  TensorInfo(T* data, int dims, std::nullptr_t, std::nullptr_t) : data(data), dims(dims) {}

  C10_HOST_DEVICE bool isContiguous() const { return dims == 1 && strides[0] == 1; }

  void reduceDim(int dim) {
    STD_TORCH_CHECK(0 <= dim && dim < dims, "expected dim between 0 and dims - 1");
    sizes[dim] = 1;
  }

  // Drops dimensions of size 1 and joins neighbours that step evenly, but keeps
  // `kept` apart. Returns where that one is now, or 0 if one element is left.
  int collapseDims(int kept = -1) {
    STD_TORCH_CHECK(-1 <= kept && kept < dims, "expected excluded dim between -1 and dims - 1");
    int count = 0, position = -1;
    for (int dim = 0; dim < dims; ++dim) {
      const Index size = sizes[dim], stride = strides[dim];
      if (size == 1 && dim != kept) {
        continue;
      }
      const bool joins = dim != kept && count - 1 > position && strides[count - 1] == size * stride;
      position = dim == kept ? count : position;
      count += !joins;
      sizes[count - 1] = joins ? sizes[count - 1] * size : size;
      strides[count - 1] = stride;
    }
    dims = std::max(count, 1);
    if (count == 0 || (count == 1 && sizes[0] == 1)) {
      sizes[0] = strides[0] = 1;
      return 0;
    }
    return position;
  }

  T* data;
  Index sizes[stable_compat::kMaxInfoDims];
  Index strides[stable_compat::kMaxInfoDims];
  int dims;
};
