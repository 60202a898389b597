"""Moves the kernels that have no stable form, such as those of autograd, to Python."""
