"""Which calls use torch's own wrappers, at which target."""

import re
from pathlib import Path

import pytest

from migrator.core.release import DEFAULT_FLOOR, Release
from migrator.cpp.parse.toolchain import find_toolchain
from migrator.cpp.surface import offered
from migrator_rules.aten.ops import reach
from migrator_rules.aten.ops.form import forms
from migrator_rules.aten.ops.native import Given, native_name
from tests import harness
from tests.aten.samples import CATALOG

TENSOR, INT, LIST = Given("Tensor"), Given("int"), Given("{...}")
WRITABLE = Given("Tensor", writable=True)


def is_native(key, given, minor, needs_reference=False):
    form = next(forms(CATALOG.find(key), CATALOG))
    surface = offered(Release(2, minor))
    return native_name(form, given, surface, needs_reference=needs_reference) is not None


@pytest.mark.parametrize(
    ("key", "given", "since"),
    [
        ("transpose.int", [TENSOR, INT, INT], 10),
        ("narrow", [WRITABLE, INT, INT, INT], 10),
        ("to.dtype", [TENSOR, Given("ScalarType")], 10),
        ("to.dtype_layout", [TENSOR, Given("DeviceType")], 10),
        ("sum.dim_IntList", [TENSOR, Given("int[]")], 10),
        ("fill_.Scalar", [TENSOR, Given("int", value=0)], 10),
        ("permute", [TENSOR, LIST], 14),
        ("sort.stable", [TENSOR, Given("bool"), INT, Given("bool")], 15),
        ("slice.Tensor", [TENSOR, INT, INT], 16),
    ],
)
def test_a_wrapper_is_used_from_the_release_that_has_it(key, given, since):
    assert [minor for minor in range(10, 17) if is_native(key, given, minor)] == [*range(since, 17)]


@pytest.mark.parametrize(
    ("key", "given"),
    [
        ("narrow", [TENSOR, INT, INT, INT]),  # takes no const tensor
        ("sum.dim_IntList", [TENSOR, INT]),  # the list would dangle
        ("amax", [TENSOR, Given("{}")]),  # would mean dim 0, not all dims
        ("fill_.Scalar", [TENSOR, INT]),  # rounds above 2^53
        ("full", [LIST, Given("int", value=7)]),  # would make floats
        ("add.Tensor", [TENSOR, TENSOR]),  # throws on integer tensors
        ("subtract.Tensor", [TENSOR, TENSOR]),
        ("pad", [TENSOR, LIST, Given("str")]),  # passes 0.0 where ATen passes nothing
        ("squeeze", [TENSOR]),  # only the overload with a dim is there
        ("clone", [TENSOR, Given("MemoryFormat")]),
        ("empty.memory_format", [LIST, Given("ScalarType"), Given("MemoryFormat")]),
    ],
)
def test_a_wrapper_that_means_something_else_is_never_used(key, given):
    assert not is_native(key, given, 16)


@pytest.mark.parametrize(("minor", "namespace"), [(11, "stable_compat"), (14, "torch::stable")])
def test_a_newer_target_needs_no_helper(tmp_path, minor, namespace):
    if find_toolchain().release < Release(2, minor):
        pytest.skip(f"the installed headers are older than 2.{minor}")
    source = """
        #include <ATen/ATen.h>
        at::Tensor turned(const at::Tensor& x) { return x.permute({1, 0}); }
    """
    harness.make_project(tmp_path, {"turn.cpp": source})
    harness.port_cleanly(tmp_path, target=Release(2, minor))
    assert f"{namespace}::permute(x, {{1, 0}})" in (tmp_path / "turn.cpp").read_text()
    assert (tmp_path / "stable_compat.h").exists() == (namespace == "stable_compat")
    harness.compile_stable(tmp_path)


def test_an_in_place_result_stays_a_reference():
    assert is_native("zero_", [WRITABLE], 11)
    assert not is_native("zero_", [WRITABLE], 11, needs_reference=True)


def test_an_op_that_some_release_lacks_is_refused():
    assert "only from torch 2.14" in offered(Release(2, 11)).lacks_op("linalg_polar")
    assert offered(Release(2, 14)).lacks_op("linalg_polar") is None
    assert "gone after torch 2.13" in offered(Release(2, 11)).lacks_op("cholesky")
    assert offered(Release(2, 10)).lacks_op("gelu") is None


def test_the_docs_count_the_ops_that_are_left_to_a_person():
    page = (Path(__file__).parents[2] / "docs/aten.md").read_text()
    release = find_toolchain().release
    if f"`--all` with torch {release}." not in page:
        pytest.skip(f"the docs count another release's ops than the installed {release}")
    left = re.search(rf"\| {reach.MANUAL} \| \d+ \|", reach.table(CATALOG, offered(DEFAULT_FLOOR)))
    assert left[0] in page
