"""`pytest -p tests.mps.standin.plugin` runs a suite's MPS tests on the stand-in."""

from tests.mps.standin import autograd, device

# At import, so that the shim's symbols are there before any conftest loads an extension.
device.install()
autograd.install()


def pytest_report_header():
    return "MPS here is a stand-in that runs on the CPU, not Apple hardware"
