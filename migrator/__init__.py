"""Ports PyTorch extensions from the legacy ATen API to the LibTorch stable ABI."""

import sys

from migrator.released import ReleasedPaths

sys.meta_path.append(ReleasedPaths())

__version__ = "0.1.0"
