// The tensors to look up, one slot for each dim. As with c10::List, copies
// share their elements.
class IndexList {
  using Slot = std::optional<torch::stable::Tensor>;

 public:
  IndexList() = default;
  IndexList(std::initializer_list<Slot> slots) {
    slots_->assign(slots);
  }
  explicit IndexList(torch::headeronly::HeaderOnlyArrayRef<Slot> slots) {
    slots_->assign(slots.begin(), slots.end());
  }

  void push_back(Slot slot) const {
    slots_->push_back(std::move(slot));
  }
  template <typename... Args>
  void emplace_back(Args&&... args) const {
    slots_->emplace_back(std::forward<Args>(args)...);
  }
  void reserve(size_t count) const {
    slots_->reserve(count);
  }
  size_t size() const {
    return slots_->size();
  }
  operator torch::headeronly::HeaderOnlyArrayRef<Slot>() const {
    return *slots_;
  }

 private:
  std::shared_ptr<std::vector<Slot>> slots_ = std::make_shared<std::vector<Slot>>();
};
