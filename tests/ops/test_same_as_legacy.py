"""The ported build against the legacy build in ROI_OPS_LEGACY, which runs in its own process."""

import os
import subprocess
import sys

import pytest
import torch

from tests.ops import cases
from tests.ops.record import record

LEGACY = os.environ.get("ROI_OPS_LEGACY")

pytestmark = pytest.mark.skipif(not LEGACY, reason="ROI_OPS_LEGACY names no build to compare with")


@pytest.fixture(scope="module")
def legacy(device, tmp_path_factory, pytestconfig):
    path = tmp_path_factory.mktemp("legacy") / "record.pt"
    subprocess.run(
        [sys.executable, "-m", "tests.ops.record", device, path],
        cwd=pytestconfig.rootpath,
        env={**os.environ, "PYTHONPATH": LEGACY},
        check=True,
    )
    return torch.load(path)


@pytest.fixture(scope="module")
def ported(device, legacy):
    recording = record(device)
    assert recording["build"] != legacy["build"]
    return recording


def test_same_bits_and_strides(ported, legacy):
    assert ported["results"].keys() == legacy["results"].keys()
    for name, expected in legacy["results"].items():
        actual = ported["results"][name]
        cases.assert_same_results(actual, expected)
        assert torch.equal(actual[0].signbit(), expected[0].signbit()), name
        assert [t.stride() for t in actual] == [t.stride() for t in expected], name


def test_same_messages(ported, legacy):
    """The stable ABI's checks put the function, file and line before the text."""
    for name, message in legacy["errors"].items():
        assert message in ported["errors"][name], name


def test_same_schemas(ported, legacy):
    assert ported["schemas"] == legacy["schemas"]
