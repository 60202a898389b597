#include <torch/csrc/stable/generator.h>

namespace pybind11::detail {

// Torch 2.14 has no shim between a torch.Generator and a stable one, but its
// dispatcher converts both ways. So a generator passes through two private ops.
template <>
struct type_caster<torch::stable::Generator> {
  using Generator = torch::stable::Generator;
  static constexpr auto name = const_name("torch.Generator");
  template <typename T>
  using cast_op_type = movable_cast_op_type<T>;

  operator Generator*() {
    return &*value_;
  }
  operator Generator&() {
    return *value_;
  }
  operator Generator&&() && {
    return std::move(*value_);
  }

  bool load(handle source, bool /*convert*/) {
    static PyObject* type = nullptr;
    if (!isinstance(source, torch_attribute("Generator", type))) {
      return false;
    }
    kernel("put")(source);
    value_ = take();
    return true;
  }

  static handle cast(const Generator& generator, return_value_policy, handle) {
    put(generator);
    return kernel("take")().release();
  }

 private:
  static std::optional<Generator>& in_transit() {
    thread_local std::optional<Generator> generator;
    return generator;
  }
  static void put(Generator generator) {
    in_transit() = std::move(generator);
  }
  static Generator take() {
    return std::exchange(in_transit(), std::nullopt).value();
  }

  // The namespace holds an address, so that each loaded library has its own.
  static std::string register_ops() {
    using Library = torch::stable::detail::StableLibrary;
    static char unique;
    const auto ns = "_generators_" + std::to_string(reinterpret_cast<uintptr_t>(&unique));
    auto* library = new Library(Library::Kind::FRAGMENT, ns.c_str(), nullptr, __FILE__, __LINE__);
    library->def("put(Generator generator) -> ()").impl("put", TORCH_BOX(&put));
    library->def("take() -> Generator").impl("take", TORCH_BOX(&take));
    return ns;
  }

  static object kernel(const char* op) {
    static const std::string ns = register_ops();
    static PyObject* ops = nullptr;
    const object overload = torch_attribute("ops", ops).attr(ns.c_str()).attr(op).attr("default");
    return overload.attr("decompose");
  }

  std::optional<Generator> value_;
};

} // namespace pybind11::detail
