"""Derives fake kernels from the host code that allocates an op's results."""
