// A tensor as messages name it. The interface is that of ATen's TensorArg.
struct TensorArg {
  TensorArg(const torch::stable::Tensor& tensor, const char* name, int pos)
      : tensor(tensor), name(name), pos(pos) {}
  const torch::stable::Tensor* operator->() const { return &tensor; }
  const torch::stable::Tensor& operator*() const { return tensor; }
  friend std::ostream& operator<<(std::ostream& out, const TensorArg& arg) {
    return (arg.pos ? out << "argument #" << arg.pos << ' ' : out) << '\'' << arg.name << '\'';
  }

  const torch::stable::Tensor& tensor;
  const char* name;
  int pos;
};
