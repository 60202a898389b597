// outside
// Makes the library a Python module whose body is the given Python code. It
// needs <Python.h>, and keeps to the limited API, so one build serves every Python.
#define STABLE_COMPAT_PYTHON_MODULE(name, ...) STABLE_COMPAT_PYTHON_MODULE_(name, __VA_ARGS__)
#define STABLE_COMPAT_PYTHON_MODULE_(name, ...)                                 \
  static int fill_module_##name(PyObject* module) {                             \
    PyObject* code = Py_CompileString(__VA_ARGS__, "<" #name ">", Py_file_input); \
    PyObject* names = PyModule_GetDict(module);                                 \
    PyObject* result = code ? PyEval_EvalCode(code, names, names) : nullptr;    \
    const int status = result ? 0 : -1;                                         \
    Py_XDECREF(code);                                                           \
    Py_XDECREF(result);                                                         \
    return status;                                                              \
  }                                                                             \
  PyMODINIT_FUNC PyInit_##name() {                                              \
    static PyModuleDef_Slot slots[] = {                                         \
        {Py_mod_exec, reinterpret_cast<void*>(fill_module_##name)}, {0, nullptr}}; \
    static PyModuleDef module = {                                               \
        PyModuleDef_HEAD_INIT, #name, nullptr, 0, nullptr, slots, nullptr, nullptr, nullptr}; \
    return PyModuleDef_Init(&module);                                           \
  }
