"""The Python module that holds a library's lifted and generated kernels, and who imports it."""
