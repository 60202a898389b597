import sys

import pytest


@pytest.fixture(scope="session")
def standin():
    if sys.platform != "linux":
        pytest.skip("the stand-in replaces MPS symbols that only Linux builds of torch lack")
    from tests.mps.standin import device

    device.install()
    return device
