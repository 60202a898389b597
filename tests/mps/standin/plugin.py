"""`pytest -p tests.mps.standin.plugin` runs a project's own MPS tests on the stand-in."""

import pytest
import torch

from tests.mps.standin import autograd, device

# At import, so that the shim's symbols are there before any conftest loads an extension.
device.install()
_patches = pytest.MonkeyPatch()
autograd.patch(_patches)
_patches.setattr(torch.backends.mps, "is_available", lambda: True)
_patches.setattr(torch.mps, "synchronize", lambda: None)  # its kernels finish before they return


def pytest_report_header():
    return "MPS here is a stand-in that runs on the CPU, not Apple hardware"


def pytest_unconfigure():
    _patches.undo()
