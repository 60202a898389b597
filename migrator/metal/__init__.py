"""Metal source held in C++ strings: what it declares, what a kernel reaches, slices and merges."""
