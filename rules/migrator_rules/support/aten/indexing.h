// What may stand between the braces of an index list.
namespace indexing {

inline constexpr std::nullopt_t None = std::nullopt;
inline constexpr struct EllipsisIndexType {
} Ellipsis;

struct Slice {
  Slice(
      std::optional<int64_t> start = None,
      std::optional<int64_t> stop = None,
      std::optional<int64_t> step = None)
      : start(start), stop(stop), step(step.value_or(1)) {
    if (this->step == 0) {
      stable_compat::raise<std::invalid_argument>("slice step cannot be zero");
    }
  }
  std::optional<int64_t> start, stop;
  int64_t step;
};

struct TensorIndex {
  enum class Kind { NewDim, Rest, Position, Flag, Range, Lookup };

  TensorIndex(std::nullopt_t) : kind(Kind::NewDim) {}
  TensorIndex(EllipsisIndexType) : kind(Kind::Rest) {}
  TensorIndex(const char* dots) : kind(Kind::Rest) {
    if (std::string(dots) != "...") {
      stable_compat::raise<std::invalid_argument>(
          "Expected \"...\" to represent an ellipsis index, but got \"",
          dots,
          "\"");
    }
  }
  template <typename T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  TensorIndex(T value)
      : kind(std::is_same_v<T, bool> ? Kind::Flag : Kind::Position),
        number(static_cast<int64_t>(value)) {}
  TensorIndex(Slice slice) : kind(Kind::Range), range(slice) {}
  // An undefined tensor takes the whole dim.
  TensorIndex(torch::stable::Tensor tensor)
      : kind(tensor.defined() ? Kind::Lookup : Kind::Range) {
    if (kind == Kind::Lookup) {
      lookup = std::move(tensor);
    }
  }

  Kind kind;
  int64_t number = 0;
  Slice range;
  std::optional<torch::stable::Tensor> lookup;
};

} // namespace indexing
