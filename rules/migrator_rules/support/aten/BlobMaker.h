// Gathers the settings of a tensor over the caller's memory.
class BlobMaker {
  using Ints = torch::headeronly::IntHeaderOnlyArrayRef;

 public:
  BlobMaker(void* data, Ints sizes) : data_(data), sizes_(sizes.vec()) {}

  BlobMaker& strides(const stable_compat::OptionalInts& strides) {
    strides_ = strides;
    return *this;
  }
  BlobMaker& storage_offset(std::optional<int64_t> offset) {
    offset_ = offset.value_or(0);
    return *this;
  }
  BlobMaker& options(const stable_compat::TensorOptions& options) {
    options_ = options;
    return *this;
  }
  BlobMaker& target_device(std::optional<torch::stable::Device> device) {
    device_ = device;
    return *this;
  }
#if TORCH_FEATURE_VERSION >= 0x020b000000000000
  BlobMaker& deleter(std::function<void(void*)> deleter) {
    deleter_ = std::move(deleter);
    return *this;
  }
  // `release` gets `owner` in place of the data.
  BlobMaker& context(void* owner, void (*release)(void*) = nullptr) {
    return deleter([=](void*) {
      if (owner && release) {
        release(owner);
      }
    });
  }
#endif

  torch::stable::Tensor make_tensor() const {
    const auto dense = stable_compat::dense_strides(sizes_);
    const auto strides = strides_.view().value_or(Ints(dense));
    STD_TORCH_CHECK(
        strides.size() == sizes_.size(), "from_blob needs one stride for each size");
    const auto device = device_.value_or(options_.device());
#if TORCH_FEATURE_VERSION >= 0x020b000000000000
    if (deleter_) {
      return torch::stable::from_blob(
          data_, sizes_, strides, device, options_.dtype(), deleter_, offset_);
    }
#endif
    return torch::stable::from_blob(data_, sizes_, strides, device, options_.dtype(), offset_);
  }

 private:
  void* data_;
  std::vector<int64_t> sizes_;
  stable_compat::OptionalInts strides_;
  int64_t offset_ = 0;
  stable_compat::TensorOptions options_;
  std::optional<torch::stable::Device> device_;
  std::function<void(void*)> deleter_;
};
