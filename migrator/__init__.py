"""Ports PyTorch extensions from the legacy ATen API to the LibTorch stable ABI."""

__version__ = "0.1.0"
