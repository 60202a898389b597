// Lets pybind11 pass the stable ABI's types, as <torch/extension.h> did for
// ATen's. Later runs of migrate add parts, and keep your edits to these.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <torch/csrc/stable/pyobject.h>

namespace py = pybind11;

namespace pybind11::detail {

// `torch.<name>`. The caller keeps it in `cache`, for as long as Python runs.
inline handle torch_attribute(const char* name, PyObject*& cache) {
  if (!cache) {
    cache = object(module_::import("torch").attr(name)).release().ptr();
  }
  return cache;
}

template <>
struct type_caster<torch::stable::Tensor> {
  static constexpr auto name = const_name("torch.Tensor");
  template <typename T>
  using cast_op_type = movable_cast_op_type<T>;

  // PYBIND11_TYPE_CASTER would first make an undefined tensor, which allocates.
  std::optional<torch::stable::Tensor> value;

  operator torch::stable::Tensor*() {
    return &*value;
  }
  operator torch::stable::Tensor&() {
    return *value;
  }
  operator torch::stable::Tensor&&() && {
    return std::move(*value);
  }

  bool load(handle source, bool /*convert*/) {
    static PyObject* type = nullptr;
    if (!isinstance(source, torch_attribute("Tensor", type))) {
      return false;
    }
    value = torch::stable::tensor_from_pyobject(source.ptr());
    return true;
  }

  static handle cast(const torch::stable::Tensor& tensor, return_value_policy, handle) {
    if (!tensor.defined()) {
      return none().release();
    }
    return static_cast<PyObject*>(torch::stable::tensor_to_pyobject(tensor));
  }

  static handle cast(const torch::stable::Tensor* tensor, return_value_policy policy, handle parent) {
    const std::unique_ptr<const torch::stable::Tensor> owned(
        policy == return_value_policy::take_ownership ? tensor : nullptr);
    return tensor ? cast(*tensor, policy, parent) : none().release();
  }
};

} // namespace pybind11::detail
