"""A module that stays pybind11, as its Python sees it."""

import importlib.util
import shutil
from pathlib import Path

import pytest
import torch

from tests import harness

FIXTURE = Path(__file__).parent / "fixtures/kept"
pytestmark = pytest.mark.xdist_group("kept-pybind")


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    root = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("kept") / "project")
    harness.port_cleanly(root)
    library = harness.build_stable(root, "-DTORCH_EXTENSION_NAME=kept")
    spec = importlib.util.spec_from_file_location("kept", library)
    kept = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(kept)
    return kept


def test_a_class_keeps_tensors_and_gives_them_back_as_themselves(module):
    window, x = module.Window(), torch.ones(2)
    assert (window.dtype, window.last()) == (torch.float32, None)
    window.push(x)
    assert window.last() is x
    window.dtype = torch.int8
    window.push(x)
    assert window.last().dtype == torch.int8


def test_python_objects_and_callbacks(module):
    x = torch.ones(2, 3, requires_grad=True)
    assert module.debug.describe(x) == {"sizes": (2, 3), "device": x.device, "name": "x"}
    module.apply(module.doubled, x).sum().backward()
    assert torch.equal(x.grad, torch.full((2, 3), 2.0))


def test_every_dtype_crosses(module):
    dtypes = {value for value in vars(torch).values() if isinstance(value, torch.dtype)}
    assert {module.dtype_of(dtype) for dtype in dtypes} == dtypes
    for dtype in (torch.bool, torch.bfloat16, torch.uint32, torch.float8_e4m3fn, torch.cdouble):
        window = module.Window(dtype)
        window.push(torch.ones(1))
        assert window.last().dtype == dtype


@pytest.mark.parametrize(
    "value",
    [
        *(torch.strided, torch.sparse_csr, torch.channels_last, torch.preserve_format),
        *map(torch.device, ("cpu", "cuda:1", "meta", "mps:0")),
        *(True, 2**53 + 1, 0.5, 1 + 2j, (2, 3), None),
    ],
    ids=str,
)
def test_a_value_crosses_both_ways(module, value):
    assert repr(module.same(value)) == repr(value)


def test_a_generator_shares_its_state(module):
    generator = torch.Generator()
    module.same(generator).manual_seed(7)
    assert generator.initial_seed() == 7


@pytest.mark.parametrize("value", [None, 1, "x"])
def test_a_wrong_type_is_a_type_error(module, value, capfd):
    with pytest.raises(TypeError):
        module.doubled(value)
    assert capfd.readouterr().err == ""


def test_the_determinism_setting_is_read_and_alerts_where_it_did(module):
    assert module.is_ordered(alerts=True) is False
    torch.use_deterministic_algorithms(True)
    try:
        assert module.is_ordered(alerts=False) is True
        with pytest.raises(RuntimeError, match=r"^spread does not have a deterministic"):
            module.is_ordered(alerts=True)
    finally:
        torch.use_deterministic_algorithms(False)
