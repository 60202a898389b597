// Only its name is needed: clang includes it with every CUDA source.
