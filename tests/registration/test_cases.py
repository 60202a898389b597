"""The shared cases port, audit stable, and pass their own tests unchanged."""

from pathlib import Path

import pytest
import torch

from tests import harness
from tests.registration.projects import python, writable_copy

CASES = Path(__file__).resolve().parents[3] / "shared/cases"
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a CUDA device")


@pytest.mark.skipif(not CASES.is_dir(), reason="../shared/cases is not beside the checkout")
@pytest.mark.parametrize("case", ["values", "bindings", pytest.param("streams", marks=needs_gpu)])
def test_case(case, tmp_path):
    root = writable_copy(CASES / case, tmp_path / case)
    harness.port_cleanly(root)
    python("setup.py", "build_ext", "--inplace", cwd=root)
    (library,) = root.glob("*/_C*.so")
    assert harness.unstable_symbols(library) == []
    assert " passed" in python("-m", "pytest", "-q", "-p", "no:cacheprovider", cwd=root)
