"""Rules for pybind11 modules, and for what Python sees of them."""
