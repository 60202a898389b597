"""A test-only stand-in for an Apple GPU: torch's MPS shim, MPS tensors and a Metal compiler.

It runs ported host code and the real shader source on the CPU. It is not Apple hardware.
"""
