"""Each helper that needs no GPU gives the type, the value and the error of what it replaces."""

import itertools

import pytest
import torch

from tests.helpers import table

pytestmark = pytest.mark.xdist_group("host_helpers")
DTYPES = (
    *("bool", "uint8", "int8", "int16", "int32", "int64", "uint16", "uint64", "float16"),
    *("bfloat16", "float64", "complex64", "complex128", "float8_e5m2"),
)
# These serve Python's CUDA generators, so tests/aten/test_philox.py runs them.
NEED_PYTHON = {"Generators", "cuda_generator"}


def tensors():
    grid = torch.arange(120.0).view(2, 3, 4, 5)
    leaf = torch.ones(2, 3, requires_grad=True)
    yield from (grid[0, 0, :2, :3], grid[1, 1].t(), grid[1, 1, 1, 1], grid[:, :0], grid[:1, :, :1])
    yield from (grid, grid.movedim(-1, 1), grid[None].movedim(-1, 1), grid[0, 0, 0].expand(2, 5))
    yield from (leaf, leaf * 2, torch.ones(2, 3, device="meta"), torch.eye(2).to_sparse(), None)
    yield from (torch.zeros(2, 3).to(getattr(torch, name)) for name in DTYPES)


def inputs():
    other = torch.ones(2, 3)
    found = [(x, other, n) for x, n in itertools.product(tensors(), range(-4, 5))]
    return found + [(x, y, 2) for x in tensors() for y in (x, None)]


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    compiler = ["g++", "-O0", "-fPIC"]
    return table.load(
        table.build("host.cpp", tmp_path_factory.mktemp("host"), compiler), "host_helpers"
    )


def test_helpers_answer_as_their_originals(rows):
    given = inputs()
    faults = [
        f"{row.helper}: {fault}"
        for row in rows
        if "planted" not in row.helper
        for fault in row.faults(given)
    ]
    assert not faults, "\n".join(faults)


def test_the_table_finds_a_wrong_type_a_wrong_error_and_a_lost_handle(rows):
    kind, error, handle = (row.faults(inputs())[0] for row in rows if "planted" in row.helper)
    assert kind == "the result has another type"
    assert "'raises IndexError: Dimension out of range" in error
    assert error.endswith("became 'raises RuntimeError: bad'")
    assert handle.endswith("became 'no handle'")


def test_every_helper_is_in_a_table():
    text = "".join((table.FIXTURES / name).read_text() for name in ("host.cpp", "device.cu"))
    folders = ("core", "checks", "cuda")
    wanted = {name for name, file in table.HELPERS.items() if file.parent.name in folders}
    wanted -= NEED_PYTHON
    assert sorted(wanted - set(table.helpers_used_by(text))) == []
