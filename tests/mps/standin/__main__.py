"""`python -m tests.mps.standin SCRIPT` runs a script that expects a Mac on the stand-in."""

import runpy
import sys
from functools import cache

import torch

from tests.mps.standin import autograd, device

device.install()
autograd.install()
torch.backends.mps.is_available = cache(lambda: True)  # torch looks for the cache's wrapper
torch.mps.synchronize = lambda: None  # kernels finish before they return
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
