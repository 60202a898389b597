// A Metal buffer, or nil: a range of bytes in an MPS tensor's storage.
class MpsBuffer {
 public:
  MpsBuffer(std::nullptr_t = nullptr) {}

  // The tensor's whole storage, whatever part of it the tensor views.
  explicit MpsBuffer(const torch::stable::Tensor& tensor) {
    int64_t size = 0;
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_get_storage_size(tensor.get(), &size));
    if (size > 0) {
      memory_ = stable_compat::MpsMemory::of(tensor);
      memory_->is_torchs = true;
      length_ = size;
      tensor_start_ = tensor_offset();
    }
  }

  explicit operator bool() const {
    return memory_ != nullptr;
  }

  friend bool operator==(const MpsBuffer& a, const MpsBuffer& b) {
    return bool(a) == bool(b) && a.address() == b.address();
  }

  friend bool operator!=(const MpsBuffer& a, const MpsBuffer& b) {
    return !(a == b);
  }

  size_t length() const {
    return length_;
  }

  stable_compat::MpsMemory* memory() const {
    return memory_.get();
  }

  size_t start() const {
    return start_;
  }

  // The part that starts `offset` bytes in.
  MpsBuffer at(size_t offset, size_t length = SIZE_MAX) const {
    if (!memory_) {
      return nullptr;
    }
    STD_TORCH_CHECK(offset <= length_, "An offset of ", offset, " is past the buffer's end");
    MpsBuffer part = *this;
    part.start_ += offset;
    part.length_ = std::min(length, length_ - offset);
    part.tensor_start_ = 0;
    return part;
  }

  // The part that starts where the tensor that it was taken from does.
  MpsBuffer at_tensor() const {
    return at(tensor_start_);
  }

  // Good only for working out offsets: it is not where the data is.
  void* address() const {
    if (!memory_) {
      return nullptr;
    }
    const auto data = reinterpret_cast<uintptr_t>(memory_->tensor.data_ptr());
    return reinterpret_cast<void*>(data - tensor_offset() + start_);
  }

  // A tensor that binds the parent buffer at this one's first byte.
  torch::stable::Tensor tensor() const {
    if (!memory_) {
      return stable_compat::mps_nil_buffer();
    }
    return start_ == tensor_offset() ? memory_->tensor : bytes(length_);
  }

  // The first `count` bytes, as a uint8 view.
  torch::stable::Tensor bytes(size_t count) const {
    STD_TORCH_CHECK(memory_ && count <= length_, "A buffer has fewer than ", count, " bytes");
    std::array<StableIValue, 2> stack{
        torch::stable::detail::from(range(memory_->tensor, 0, 1)),
        torch::stable::detail::from(torch::headeronly::ScalarType::Byte)};
    STABLE_TORCH_ERROR_CODE_CHECK(
        torch_call_dispatcher("aten::view", "dtype", stack.data(), TORCH_ABI_VERSION));
    return range(torch::stable::detail::to<torch::stable::Tensor>(stack[0]), start_, count);
  }

 private:
  static torch::stable::Tensor range(
      const torch::stable::Tensor& tensor,
      int64_t first,
      int64_t count) {
    const int64_t stride = 1;
    AtenTensorHandle view = nullptr;
    STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch__reinterpret_tensor(
        tensor.get(), 1, &count, &stride, first - tensor.storage_offset(), &view));
    return torch::stable::Tensor(view);
  }

  size_t tensor_offset() const {
    return memory_->tensor.storage_offset() * memory_->tensor.element_size();
  }

  std::shared_ptr<stable_compat::MpsMemory> memory_;
  size_t start_ = 0, length_ = 0, tensor_start_ = 0;
};
