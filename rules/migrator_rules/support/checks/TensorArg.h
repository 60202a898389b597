// A tensor with the name and position by which messages call it.
struct TensorArg {
  const torch::stable::Tensor& tensor;
  const char* name;
  int pos;

  TensorArg(const torch::stable::Tensor& tensor, const char* name, int pos)
      : tensor(tensor), name(name), pos(pos) {}
  const torch::stable::Tensor* operator->() const { return &tensor; }
  const torch::stable::Tensor& operator*() const { return tensor; }

  friend std::ostream& operator<<(std::ostream& out, const TensorArg& arg) {
    if (arg.pos != 0) {
      out << "argument #" << arg.pos << ' ';
    }
    return out << '\'' << arg.name << '\'';
  }
};
