// For parsing only: the macros of the header that kernel-builder generates at build time.
#pragma once

#include <Python.h>

#define _CONCAT(left, right) left##right
#define _STRINGIFY(words) #words
#define CONCAT(left, right) _CONCAT(left, right)
#define STRINGIFY(words) _STRINGIFY(words)

#define TORCH_LIBRARY_EXPAND(ns, library) TORCH_LIBRARY(ns, library)
#define TORCH_LIBRARY_IMPL_EXPAND(ns, key, library) TORCH_LIBRARY_IMPL(ns, key, library)
#define STABLE_TORCH_LIBRARY_EXPAND(ns, library) STABLE_TORCH_LIBRARY(ns, library)
#define STABLE_TORCH_LIBRARY_IMPL_EXPAND(ns, key, library) STABLE_TORCH_LIBRARY_IMPL(ns, key, library)

#define REGISTER_EXTENSION(module) \
  PyMODINIT_FUNC CONCAT(PyInit_, module)() { return nullptr; }
