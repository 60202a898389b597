import json
import zipfile

import pytest
import torch

from migrator.core.errors import MigrateError
from migrator.verify.arguments import Arguments
from migrator.verify.child.sampler import Sampler
from migrator.verify.recording import Recording
from migrator.verify.variants import variants_of


def kernel():
    """kernel(x: torch.Tensor, sizes: tuple[int, int], mode: str = 'a, b: c') -> None"""


@pytest.fixture
def skipped():
    return []


@pytest.fixture
def sample(skipped):
    sampler = Sampler(lambda *why: skipped.append(why))
    return lambda *args, error=None: sampler.sample("ext.kernel", kernel, args, {}, error)


def test_a_stored_call_keeps_views_and_their_shared_memory(sample, tmp_path):
    parent = torch.arange(12.0).view(3, 4)
    Recording(["ext"], [sample(parent[1:].t(), [parent])]).save(tmp_path / "calls")
    (call,) = Recording.load(tmp_path / "calls").calls
    view, [whole] = Arguments.from_bytes(call.arguments).args
    assert (view.stride(), view.storage_offset()) == ((1, 4), 4)
    assert view.untyped_storage().data_ptr() == whole.data_ptr()


def test_a_pybind_signature_is_read_from_its_docstring(sample):
    call = sample(torch.ones(1))
    assert (call.parameters, call.required) == (["x", "sizes", "mode"], 2)


def test_a_long_run_is_sampled_but_keeps_new_kinds_and_refusals(sample):
    kept = [sample(torch.ones(size)) for size in range(1, 100)]
    assert sum(call is not None for call in kept) == 24
    assert sample(torch.ones(2, 2))
    assert sample(torch.ones(5), error=ValueError("size 5"))
    assert not sample(torch.ones(6), error=ValueError("size 6"))


def test_a_call_that_cannot_be_stored_is_reported(sample, skipped):
    assert sample(torch.ones(1), object()) is None
    assert skipped == [("ext.kernel", "an argument cannot be saved")]


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize(
    "layout", ["offset views", "non-contiguous inputs", "channels-last inputs"]
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_new_layout_keeps_the_values(sample, layout, quantized):
    x = torch.arange(24.0).view(1, 2, 3, 4)
    x = torch.quantize_per_tensor(x, 0.5, 1, torch.quint8) if quantized else x
    call = sample(x, x)
    first, second = variants_of(call)[f"with {layout}"].inputs(call).args
    assert first is second
    assert torch.equal(first.dequantize(), x.dequantize())
    assert first.storage_offset() or not first.is_contiguous()


def test_a_recording_of_another_format_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "calls", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": 99}))
    with pytest.raises(MigrateError, match=r"has format 99.*record it again"):
        Recording.load(tmp_path / "calls")


def test_a_damaged_recording_is_refused(tmp_path):
    (tmp_path / "calls").write_text("not a zip")
    with pytest.raises(MigrateError, match="is not a recording"):
        Recording.load(tmp_path / "calls")
