"""Ports PyTorch extensions from the legacy ATen API to the LibTorch stable ABI."""

import sys

from migrator.released import ReleasedPaths

# First, so that a folder which an upgrade left behind is not taken for a namespace package.
sys.meta_path.insert(0, ReleasedPaths())

__version__ = "0.1.0"
