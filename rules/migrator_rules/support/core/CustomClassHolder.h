// Stands for torch's base class of bound classes. pybind11 needs only its virtual destructor.
struct CustomClassHolder {
  virtual ~CustomClassHolder() = default;
};
