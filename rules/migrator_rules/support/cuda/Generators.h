// outside
#if __has_include(<Python.h>)
#include <Python.h>

namespace stable_compat {

// Torch's CUDA generators. Only Python can reach their state, so this asks it,
// through the limited API. An object holds the GIL for as long as it lives.
class Generators {
 public:
  static torch::stable::Generator default_on(int device = -1) {
    Generators python;
    PyObject* cuda = python.own(PyImport_ImportModule("torch.cuda"));
    python.call(cuda, "init");
    const long index = device == -1 ? PyLong_AsLong(python.call(cuda, "current_device")) : device;
    STD_TORCH_CHECK(index >= 0, "Invalid device index ", index);
    PyObject* all = python.member(cuda, "default_generators");
    python.exchange(python.own(PySequence_GetItem(all, index)));
    return swap_slot(std::nullopt).value();
  }

  // Advances the generator, under its own lock, as torch's kernels do.
  static stable_compat::PhiloxCudaState philox_state(
      const torch::stable::Generator& generator, uint64_t increment) {
    Generators python;
    swap_slot(generator);
    PyObject* object = python.exchange(python.own(Py_BuildValue("")));
    const auto count = static_cast<unsigned long long>(increment);
    PyObject* tensors = python.own(PyObject_CallMethod(object, "philox_state", "K", count));
    // They are the seed, the offset, and the offset within a captured graph.
    auto value_at = [&](int index) {
      PyObject* address = python.call(PyTuple_GetItem(tensors, index), "data_ptr");
      return static_cast<int64_t*>(PyLong_AsVoidPtr(address));
    };
    if (PyObject_IsTrue(python.member(PyTuple_GetItem(tensors, 0), "is_cuda"))) {
      return {value_at(0), value_at(1), static_cast<uint64_t>(*value_at(2))};
    }
    return {static_cast<uint64_t>(*value_at(0)), static_cast<uint64_t>(*value_at(1))};
  }

 private:
  using Slot = std::optional<torch::stable::Generator>;

  Generators() : gil_(PyGILState_Ensure()) {}
  ~Generators() {
    std::for_each(owned_.begin(), owned_.end(), Py_DecRef);
    PyGILState_Release(gil_);
  }

  // Takes over a new reference, or throws Python's error if there is none.
  PyObject* own(PyObject* result) {
    if (result == nullptr) {
      PyObject *type, *error, *trace;
      PyErr_Fetch(&type, &error, &trace);
      PyErr_NormalizeException(&type, &error, &trace);
      owned_.insert(owned_.end(), {type, error, trace});
      throw std::runtime_error(PyBytes_AsString(call(own(PyObject_Str(error)), "encode")));
    }
    return owned_.emplace_back(result);
  }
  PyObject* member(PyObject* object, const char* name) {
    return own(PyObject_GetAttrString(object, name));
  }
  PyObject* call(PyObject* object, const char* method) {
    return own(PyObject_CallMethod(object, method, nullptr));
  }

  // Only the dispatcher converts between a torch.Generator and a stable one, so
  // a private op lets Python swap one with this thread's slot.
  static Slot swap_slot(Slot generator) {
    thread_local Slot slot;
    return std::exchange(slot, std::move(generator));
  }
  PyObject* exchange(PyObject* generator) {
    static const std::string name = register_op();
    PyObject* ops = member(own(PyImport_ImportModule("torch")), "ops");
    PyObject* op = member(member(member(ops, name.c_str()), "swap"), "default");
    return own(PyObject_CallMethod(op, "decompose", "(O)", generator));
  }
  // The namespace holds an address, so that each loaded library has its own.
  static std::string register_op() {
    using Library = torch::stable::detail::StableLibrary;
    static char unique;
    const auto name = "_philox_" + std::to_string(reinterpret_cast<uintptr_t>(&unique));
    auto* library = new Library(Library::Kind::FRAGMENT, name.c_str(), nullptr, __FILE__, __LINE__);
    library->def("swap(Generator? generator) -> Generator?").impl("swap", TORCH_BOX(&swap_slot));
    return name;
  }

  PyGILState_STATE gil_;
  std::vector<PyObject*> owned_;
};

} // namespace stable_compat
#endif
