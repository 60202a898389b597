// An index list in two parts: a view made by its basic indices, and the tensors
// still to look up in that view, one slot for each dim that they skip or use.
struct IndexPlan {
  using Index = stable_compat::indexing::TensorIndex;
  using Kind = Index::Kind;
  using Tensor = torch::stable::Tensor;

  IndexPlan(const Tensor& self, const std::vector<Index>& indices) : view(self) {
    STD_TORCH_CHECK(!indices.empty(), "Passing an empty index list is not valid syntax");
    int64_t unnamed = self.dim();
    for (const auto& index : indices) {
      unnamed -= dims_used(index);
    }
    if (unnamed < 0) {
      stable_compat::raise<std::out_of_range>(
          "too many indices for tensor of dimension ", self.dim());
    }
    for (const auto& index : indices) {
      apply(unwrapped(index), unnamed);
      ++place_;
    }
    while (!lookups.empty() && !lookups.back()) {
      lookups.pop_back();
    }
  }

  Tensor view;
  std::vector<std::optional<Tensor>> lookups;

 private:
  static bool is_mask(const Tensor& tensor) {
    return tensor.scalar_type() == torch::headeronly::ScalarType::Bool ||
        tensor.scalar_type() == torch::headeronly::ScalarType::Byte;
  }

  static int64_t dims_used(const Index& index) {
    if (index.lookup) {
      return is_mask(*index.lookup) ? index.lookup->dim() : 1;
    }
    return index.kind == Kind::Position || index.kind == Kind::Range;
  }

  // A 0-dim integer or mask counts as the number that it holds.
  static Index unwrapped(const Index& index) {
    if (!index.lookup || index.lookup->dim() > 0 ||
        stable_compat::number_kind(*index.lookup) > NumberKind::Integer) {
      return index;
    }
    const auto value = stable_compat::item<int64_t>(*index.lookup);
    return is_mask(*index.lookup) ? Index(value != 0) : Index(value);
  }

  void apply(const Index& index, int64_t unnamed) {
    if (index.kind == Kind::NewDim || index.kind == Kind::Flag) {
      view = torch::stable::unsqueeze(view, dim_);
    }
    switch (index.kind) {
      case Kind::Position:
        return select_at(index.number);
      case Kind::Range:
        narrow_to(index.range);
        return skip(1);
      case Kind::NewDim:
        return skip(1);
      case Kind::Rest:
        return skip(unnamed);
      case Kind::Flag: // picks the new dim's one element, or nothing
        lookups.emplace_back(torch::stable::new_zeros(
            view, {index.number}, torch::headeronly::ScalarType::Long));
        ++dim_;
        return;
      case Kind::Lookup:
        lookups.push_back(index.lookup);
        dim_ += dims_used(index);
    }
  }

  // The size is read only after a failure: reading fixes a symbolic size to its value.
  void select_at(int64_t position) {
    try {
      view = stable_compat::tensor_op("aten::select", "int", view, dim_, position);
    } catch (const std::exception&) {
      const int64_t size = view.size(dim_);
      if (-size <= position && position < size) {
        throw;
      }
      stable_compat::raise<std::out_of_range>(
          "index ", position, " is out of bounds for dimension ",
          place_, " with size ", size);
    }
  }

  void narrow_to(const stable_compat::indexing::Slice& range) {
    if (range.step <= 0) {
      stable_compat::raise<std::invalid_argument>("step must be greater than zero");
    }
    if (range.start || range.stop || range.step != 1) {
      view = stable_compat::tensor_op(
          "aten::slice", "Tensor", view, dim_, range.start, range.stop, range.step);
    }
  }

  void skip(int64_t dims) {
    dim_ += dims;
    lookups.resize(lookups.size() + dims);
  }

  int64_t dim_ = 0;
  int64_t place_ = 0;
};
