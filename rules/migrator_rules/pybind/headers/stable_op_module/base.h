// Makes a library of ops a Python module, in place of pybind11. It keeps to
// Python's limited API, so that one build serves every Python.
// Later runs of migrate add parts, and keep your edits to these.
#pragma once

#include <Python.h>

HIDDEN_NAMESPACE_BEGIN(stable_op_module)

// Collects a module's ops. They are registered when Python imports the module.
class Module {
 public:
  using Kernel = void (*)(StableIValue*, uint64_t, uint64_t);

  Module& def(const char* schema) {
    ops_->schemas.emplace_back(schema);
    return *this;
  }
  Module& impl(const char* name, Kernel kernel) {
    return impl(name, "CompositeImplicitAutograd", kernel);
  }
  Module& impl(const char* name, const char* dispatch_key, Kernel kernel) {
    ops_->kernels.emplace_back(name, dispatch_key, kernel);
    return *this;
  }
  // A submodule's ops are the module's. The Python side groups them.
  Module def_submodule(const char* /*name*/, const char* /*doc*/ = nullptr) {
    return *this;
  }

  const std::vector<std::string>& schemas() const {
    return ops_->schemas;
  }
  // Python never unloads an extension, so the libraries are never closed.
  void register_in(const char* ns) const {
    using Library = torch::stable::detail::StableLibrary;
    auto* definitions = new Library(Library::Kind::FRAGMENT, ns, nullptr, __FILE__, __LINE__);
    for (const auto& schema : ops_->schemas) {
      definitions->def(schema.c_str());
    }
    for (const auto& [name, key, kernel] : ops_->kernels) {
      (new Library(Library::Kind::IMPL, ns, key, __FILE__, __LINE__))->impl(name, kernel);
    }
  }

 private:
  struct Ops {
    std::vector<std::string> schemas;
    std::vector<std::tuple<const char*, const char*, Kernel>> kernels;
  };
  std::shared_ptr<Ops> ops_ = std::make_shared<Ops>();
};

// Where a module's Python is: in the file of that import name, or else in `code`.
struct PythonSide {
  std::string file;
  std::string code;
};

// Static, so that each source has its own.
[[maybe_unused]] static PythonSide& python_side() {
  static PythonSide side;
  return side;
}

struct PythonError {}; // Python's own error indicator says what went wrong.
using Object = std::unique_ptr<PyObject, void (*)(PyObject*)>;

inline Object own(PyObject* object) {
  if (!object) {
    throw PythonError();
  }
  return Object(object, Py_DecRef);
}

inline Object import_module(const char* name) {
  return own(PyImport_ImportModule(name));
}

inline Object attribute(PyObject* owner, const std::string& name) {
  return own(PyObject_GetAttrString(owner, name.c_str()));
}

inline std::string text_of(const Object& string) {
  return PyBytes_AsString(own(PyUnicode_AsUTF8String(string.get())).get());
}

// `preferred`, with a number added if another library has one of these ops there.
inline std::string free_namespace(const std::string& preferred, const Module& module) {
  const Object ops = attribute(import_module("torch").get(), "ops");
  for (int copy = 1;; ++copy) {
    const std::string ns = copy == 1 ? preferred : preferred + "_" + std::to_string(copy);
    const Object known = attribute(ops.get(), ns);
    const auto is_taken = [&](const std::string& schema) {
      return PyObject_HasAttrString(known.get(), schema.substr(0, schema.find('(')).c_str());
    };
    if (std::none_of(module.schemas().begin(), module.schemas().end(), is_taken)) {
      return ns;
    }
  }
}

// Looks beside the library first, since its package may be vendored or not installed.
inline Object code_of_file(PyObject* module, const std::string& name) {
  const std::string library = text_of(attribute(module, "__file__"));
  const std::string folder = library.substr(0, library.find_last_of("/\\") + 1);
  const Object finder = attribute(import_module("importlib.machinery").get(), "PathFinder");
  Object spec = own(PyObject_CallMethod(finder.get(), "find_spec", "s[s]", name.c_str(), folder.c_str()));
  if (spec.get() == Py_None) {
    spec = own(PyObject_CallMethod(import_module("importlib.util").get(), "find_spec", "s", name.c_str()));
  }
  if (spec.get() == Py_None) {
    throw std::runtime_error(library + " needs the Python module " + name + ", which is missing");
  }
  return own(PyObject_CallMethod(attribute(spec.get(), "loader").get(), "get_code", "s", name.c_str()));
}

// Runs the Python afresh for this module, and returns its globals.
inline Object run_python(PyObject* module, const std::string& ns, const PythonSide& side) {
  const Object code = side.file.empty()
      ? own(Py_CompileString(side.code.c_str(), ("<" + ns + ">").c_str(), Py_file_input))
      : code_of_file(module, side.file);
  Object globals = own(Py_BuildValue(
      "{sOsOsOss}",
      "__builtins__", PyEval_GetBuiltins(),
      "__name__", attribute(module, "__name__").get(),
      "__package__", attribute(module, "__package__").get(),
      "_namespace", ns.c_str()));
  own(PyEval_EvalCode(code.get(), globals.get(), globals.get()));
  // With a name, torch.compile would look for these globals in the module itself.
  PyDict_DelItemString(globals.get(), "__name__");
  return globals;
}

// Gives the module each name in the `__all__` of its Python. A second import of
// one library finds its ops registered already.
template <void (*Define)(Module&)>
int fill(PyObject* module, const char* preferred_namespace, const PythonSide& side) {
  static std::string ns;
  try {
    if (ns.empty()) {
      Module ops;
      ops.def("_is_module() -> ()"); // keeps other modules out of the namespace
      Define(ops);
      const std::string chosen = free_namespace(preferred_namespace, ops);
      ops.register_in(chosen.c_str());
      ns = chosen;
    }
    const Object globals = run_python(module, ns, side);
    const Object names = own(PyMapping_GetItemString(globals.get(), "__all__"));
    for (Py_ssize_t index = 0; index < PySequence_Size(names.get()); ++index) {
      const Object name = own(PySequence_GetItem(names.get(), index));
      const Object value = own(PyObject_GetItem(globals.get(), name.get()));
      if (PyObject_SetAttr(module, name.get(), value.get()) != 0) {
        throw PythonError();
      }
    }
    return 0;
  } catch (const PythonError&) {
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_ImportError, error.what());
  }
  return -1;
}

class GilAcquire {
 public:
  GilAcquire() : state_(PyGILState_Ensure()) {}
  GilAcquire(const GilAcquire&) = delete;
  ~GilAcquire() {
    PyGILState_Release(state_);
  }

 private:
  PyGILState_STATE state_;
};

class GilRelease {
 public:
  GilRelease() : state_(PyEval_SaveThread()) {}
  GilRelease(const GilRelease&) = delete;
  ~GilRelease() {
    PyEval_RestoreThread(state_);
  }

 private:
  PyThreadState* state_;
};

// The module's Python turns an error with this text into a TypeError.
inline void check_argument(bool is_valid, const char* why) {
  if (!is_valid) {
    throw std::runtime_error(std::string("incompatible function arguments: ") + why);
  }
}

// How a function's type crosses the dispatcher: it arrives as an `In`, which
// `take` converts, and leaves as the `Out` that `give` makes of it.
template <typename T, typename = void>
struct Crossing {
  using In = std::conditional_t<std::is_floating_point_v<T>, double, T>;
  using Out = In;
  static T take(const In& value) {
    if constexpr (std::is_same_v<T, torch::stable::Tensor>) {
      check_argument(value.defined(), "expected a tensor, but got None");
    }
    return static_cast<T>(value);
  }
  static Out give(const T& value) {
    return value;
  }
};

// An unsigned 64-bit integer crosses as the int64_t with the same bits.
template <typename T>
struct Crossing<T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>>> {
  using In = int64_t;
  using Out = int64_t;
  static T take(int64_t value) {
    const T narrowed = static_cast<T>(value);
    check_argument(static_cast<int64_t>(narrowed) == value, "an integer is out of range");
    return narrowed;
  }
  static Out give(T value) {
    return static_cast<int64_t>(value);
  }
};

template <typename T>
struct Crossing<std::optional<T>> {
  using In = std::optional<typename Crossing<T>::In>;
  using Out = std::optional<typename Crossing<T>::Out>;
  static auto take(const In& value) {
    return value ? std::make_optional(Crossing<T>::take(*value)) : std::nullopt;
  }
  static Out give(const std::optional<T>& value) {
    return value ? Out(Crossing<T>::give(*value)) : std::nullopt;
  }
};

template <typename T>
struct Crossing<std::vector<T>> {
  using In = std::vector<typename Crossing<T>::In>;
  // The stable ABI cannot box a std::vector<bool>.
  using Out = std::vector<std::conditional_t<std::is_same_v<T, bool>, int64_t, typename Crossing<T>::Out>>;
  static std::vector<T> take(const In& values) {
    std::vector<T> taken;
    for (const auto& value : values) {
      taken.push_back(Crossing<T>::take(value));
    }
    return taken;
  }
  template <typename List>
  static Out give(const List& values) {
    Out given;
    for (const auto& value : values) {
      given.push_back(Crossing<T>::give(value));
    }
    return given;
  }
};

template <typename T>
struct Crossing<torch::headeronly::HeaderOnlyArrayRef<T>> : Crossing<std::vector<T>> {};

template <typename T>
auto give_results(const T& result) {
  return Crossing<T>::give(result);
}

template <typename... T>
auto give_results(const std::tuple<T...>& results) {
  const auto give = [](const auto&... result) {
    return std::make_tuple(Crossing<std::decay_t<T>>::give(result)...);
  };
  return std::apply(give, results);
}

template <typename A, typename B>
auto give_results(const std::pair<A, B>& results) {
  return stable_op_module::give_results(std::tie(results.first, results.second));
}

// pybind11 holds the GIL while a function runs, unless it is told otherwise.
enum Gil { kWithGil, kWithoutGil };

template <typename Source, Gil gil, typename Result, typename... Params>
struct Adapter {
  template <typename... Taken>
  static auto call(Taken&&... taken) {
    const auto run = [&]() -> Result {
      std::optional<GilAcquire> held;
      if constexpr (gil == kWithGil) {
        held.emplace();
      }
      return Source::value(
          static_cast<std::conditional_t<std::is_lvalue_reference_v<Params>, Taken&, Taken&&>>(
              taken)...);
    };
    if constexpr (std::is_void_v<Result>) {
      run();
    } else {
      return stable_op_module::give_results(run());
    }
  }

  static auto widened(const typename Crossing<std::decay_t<Params>>::In&... arguments) {
    return call(Crossing<std::decay_t<Params>>::take(arguments)...);
  }
};

template <typename Source, Gil gil, typename Result, typename... Params>
Module::Kernel box(Result (*)(Params...)) {
  constexpr auto widened = &Adapter<Source, gil, Result, Params...>::widened;
  return &TORCH_BOX(static_cast<std::remove_const_t<decltype(widened)>>(widened));
}

// TORCH_BOX for a function that pybind11 used to bind.
template <auto Function, Gil gil = kWithGil>
Module::Kernel kernel() {
  return stable_op_module::box<std::integral_constant<decltype(Function), Function>, gil>(Function);
}

// C++17 takes no lambda as a template argument, so its function is kept under its type.
template <typename Lambda>
struct SavedLambda {
  static inline decltype(+std::declval<Lambda>()) value = nullptr;
};

template <Gil gil = kWithGil, typename Lambda>
Module::Kernel kernel(Lambda lambda) {
  SavedLambda<Lambda>::value = +lambda;
  return stable_op_module::box<SavedLambda<Lambda>, gil>(+lambda);
}

HIDDEN_NAMESPACE_END(stable_op_module)

// Opens the block that defines a module's ops, which go into `torch.ops.<ns>`.
#define STABLE_OP_MODULE(name, ns, m) STABLE_OP_MODULE_(name, #ns, m)
#define STABLE_OP_MODULE_(name, ns, m)                                        \
  static void define_ops_##name(stable_op_module::Module&);                   \
  static int fill_module_##name(PyObject* module) {                           \
    return stable_op_module::fill<define_ops_##name>(                         \
        module, ns, stable_op_module::python_side());                         \
  }                                                                           \
  PyMODINIT_FUNC PyInit_##name() {                                            \
    static PyModuleDef_Slot slots[] = {                                       \
        {Py_mod_exec, reinterpret_cast<void*>(fill_module_##name)},           \
        {0, nullptr}};                                                        \
    static PyModuleDef module = {                                             \
        PyModuleDef_HEAD_INIT, #name, nullptr, 0, nullptr, slots,             \
        nullptr, nullptr, nullptr};                                           \
    return PyModuleDef_Init(&module);                                         \
  }                                                                           \
  static void define_ops_##name([[maybe_unused]] stable_op_module::Module& m)

// One of these two follows the block, and says where the module's Python is.
#define STABLE_OP_MODULE_FILE(name) \
  [[maybe_unused]] static const auto& python_file_of_module = \
      stable_op_module::python_side().file.assign(name)
// MSVC limits the length of a literal, so long code comes in several of these.
#define STABLE_OP_MODULE_CODE(text) \
  [[maybe_unused]] static const auto& C10_CONCATENATE(python_code_, __LINE__) = \
      stable_op_module::python_side().code.append(text)
