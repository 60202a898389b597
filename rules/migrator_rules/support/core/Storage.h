// The whole block of memory that a tensor views. It keeps the block alive.
class Storage {
 public:
  // What `data_ptr()` gives: an address that owns nothing.
  struct Address {
    void* get() const { return value; }
    void* value;
  };

  explicit Storage(const torch::stable::Tensor& tensor) : first_(first_element(tensor)) {}

  size_t nbytes() const {
    int64_t bytes = 0;
    stable_compat::check_shim(aoti_torch_get_storage_size(first_.get(), &bytes), "storage");
    return static_cast<size_t>(bytes);
  }
  const void* data() const { return nbytes() ? first_.const_data_ptr() : nullptr; }
  void* mutable_data() const { return nbytes() ? first_.mutable_data_ptr() : nullptr; }
  Address data_ptr() const { return {mutable_data()}; }
  torch::stable::Device device() const { return first_.device(); }
  bool is_alias_of(const Storage& other) const { return data() && data() == other.data(); }

 private:
  static torch::stable::Tensor first_element(const torch::stable::Tensor& tensor) {
    const int64_t one = 1;
    AtenTensorHandle view = nullptr;
    stable_compat::check_shim(
        aoti_torch__reinterpret_tensor(tensor.get(), 1, &one, &one, -tensor.storage_offset(), &view),
        "storage");
    return torch::stable::Tensor(view);
  }

  torch::stable::Tensor first_;
};
