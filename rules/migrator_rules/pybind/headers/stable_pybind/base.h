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
  PYBIND11_TYPE_CASTER(torch::stable::Tensor, const_name("torch.Tensor"));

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
};

} // namespace pybind11::detail
