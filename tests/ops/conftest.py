"""These tests run on whichever build of roi_ops is importable, on the device in ROI_OPS_DEVICE."""

import os

import pytest
import torch

from tests.ops.cases import DTYPES

DEVICE = os.environ.get("ROI_OPS_DEVICE", "cpu")


def pytest_report_header():
    import roi_ops

    hardware = torch.cuda.get_device_name() if DEVICE == "cuda" else DEVICE
    return f"{roi_ops.__path__[0]} on {hardware}, torch {torch.__version__}"


def pytest_configure(config):
    # The reference makes thousands of tiny calls, which crawl on many threads.
    torch.set_num_threads(2)
    config.addinivalue_line("markers", "on(*devices): the test applies to these devices only")


def pytest_collection_modifyitems(config, items):
    def applies(item):
        return all(DEVICE in mark.args for mark in item.iter_markers("on"))

    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.fixture(scope="session")
def device():
    return DEVICE


@pytest.fixture(params=DTYPES[DEVICE], ids=lambda dtype: str(dtype).removeprefix("torch."))
def dtype(request):
    return request.param
