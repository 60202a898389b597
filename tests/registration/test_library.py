"""Ported registrations, built and called."""

import shutil
from pathlib import Path

import pytest
import torch

from migrator.core.release import Release
from migrator.model.registrations import read_registrations
from tests import harness

FIXTURE = Path(__file__).parent / "fixtures/library.cpp"
pytestmark = pytest.mark.xdist_group("registered")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = Path(shutil.copy(FIXTURE, tmp_path_factory.mktemp("library")))
    harness.port_cleanly(copy.parent)
    return copy


@pytest.fixture(scope="module")
def ops(source):
    return harness.load(harness.build_stable(source.parent), "registered")


def has_kernel(op, key):
    return torch._C._dispatch_has_kernel_for_dispatch_key(f"registered::{op}", key)


@pytest.mark.parametrize("name", ["twice", "old_style"])
def test_a_catch_all_keeps_its_schema_its_devices_and_its_gradients(ops, name):
    op = getattr(ops, name)
    assert str(op.default._schema).startswith(f"registered::{name}(Tensor _0) -> Tensor")
    assert has_kernel(name, "CompositeImplicitAutograd")
    x = torch.ones(2, requires_grad=True)
    op(x).sum().backward()
    assert x.grad.tolist() == [2, 2]


@pytest.mark.parametrize("name", ["scaled", "on_cpu"])
def test_a_kernel_for_one_key_does_not_become_a_catch_all(ops, name):
    assert has_kernel(name, "CPU")
    assert not has_kernel(name, "CompositeImplicitAutograd")


def test_a_returned_reference_is_the_argument(ops):
    x, y = torch.ones(2), torch.ones(3)
    assert ops.clear_(x) is x
    cleared, count = ops.clear_and_count(y)
    assert cleared is y
    assert (x.tolist(), y.tolist(), count) == ([0, 0], [0, 0, 0], 3)


def test_overloads_lambdas_and_macros(ops):
    x = torch.ones(2, 3)
    assert (ops.size(x), ops.size(x, 1)) == (6, 3)
    assert (ops.negated(0.25), ops.one(), ops.half()) == (-0.25, 1, 0.5)


def test_lists_optionals_and_strings(ops):
    assert (ops.total([1, 2], None, "abc"), ops.total([], 2**40, "")) == (6, 2**40)


def test_a_call_from_cpp_passes_the_types_of_the_schema(ops):
    assert ops.through_dispatcher(torch.ones(4)) == (4 * -3 * 0.25 + 4) + 4


def test_discovery_sees_the_same_kernels_after_the_port(source):
    def kernels(file):
        found = read_registrations(file.name, file.read_text())
        return {(each.op, each.backend) for each in found if each.has_kernel}

    from_a_macro = {("registered::one", "any"), ("registered::half", "any")}
    assert kernels(source) == kernels(FIXTURE) | from_a_macro


def test_a_newer_target_keeps_tags_and_the_python_module(tmp_path):
    text = """
        #include <torch/library.h>
        TORCH_LIBRARY(tagged, m) {
          m.set_python_module("tagged.shapes");
          m.def("noise(Tensor x) -> Tensor", {at::Tag::nondeterministic_seeded});
        }
    """
    harness.port_cleanly(harness.make_project(tmp_path, {"a.cpp": text}), target=Release(2, 13))
    op = harness.load(harness.build_stable(tmp_path), "tagged").noise.default
    assert torch.Tag.nondeterministic_seeded in op.tags
    assert torch._C._dispatch_pystub("tagged::noise", "")[0] == "tagged.shapes"
