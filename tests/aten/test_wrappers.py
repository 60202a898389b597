"""Generated wrappers against eager torch: every Scalar lowering, and a sample of the rest."""

import itertools
import re
import warnings

import pytest
import torch

from migrator.api import Helper
from migrator.core.release import DEFAULT_FLOOR
from migrator.core.workspace import Workspace
from migrator.engine.compose.support import SupportHeader
from migrator_rules.aten.ops.form import forms
from migrator_rules.aten.ops.lowering import lower
from tests import harness
from tests.aten.samples import CATALOG, all_schemas, make_case

pytestmark = pytest.mark.xdist_group("wrappers")

DTYPES = [
    *(torch.bool, torch.uint8, torch.int32, torch.int64),
    *(torch.half, torch.bfloat16, torch.float, torch.double, torch.cfloat),
]
SHAPES = [(), (3, 3)]
NUMBERS = [True, 0, 1, 2, -3, 300, 2**53 + 1, 0.1, 0.5, -0.5, -1.0, 2.5]
SEVERAL = [
    (1, 1, 1),
    (0, 1, 1),
    (-1, 6, 1),
    (2, 7, 2),
    (-3, 300, 7),
    (2, 4.5, 0.5),
    (0.1, 2.5, 0.3),
]
SEVERAL += [(True, True, True), (5, -2, -2), (2**53 + 1, 2**53 + 8, 3)]
# Their work grows with the number, or they overflow with it.
SMALL_NUMBERS_ONLY = (
    "arange",
    "special_",
    "logspace",
    "constant_pad",
    "norm",
    "dist",
    "linalg_vector_norm",
)
# Their result is uninitialised memory, or arbitrary arguments can crash them.
UNCOMPARABLE = ("empty", "resize", "set", "backward", "cudnn", "miopen", "mkldnn", "fbgemm", "sym_")
COMPARISONS = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "not_equal",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
]
SAMPLE_STEP = 5

HARNESS = """
#include <torch/csrc/stable/library.h>
#include "stable_compat.h"
using torch::stable::Tensor;
using Tensors = std::vector<Tensor>;
Tensors listed(const Tensor& tensor) { return {tensor}; }
Tensors listed(const Tensors& tensors) { return tensors; }
Tensors listed(const stable_compat::Scalar& number) {
  return {stable_compat::number_tensor(number)};
}
Tensors listed(torch::headeronly::ScalarType dtype) {
  return {stable_compat::number_tensor(static_cast<int64_t>(dtype))}; // as torch.ops returns it
}
template <typename... T> Tensors listed(const std::tuple<T...>& tuple) {
  return std::apply([](const auto&... each) { return Tensors{listed(each)[0]...}; }, tuple);
}
Tensors run(int64_t which, Tensors t, Tensors n) {
  switch (which) {
%s
  }
  return {};
}
STABLE_TORCH_LIBRARY(wrappers, m) { m.def("run(int which, Tensor[] t, Tensor[] n) -> Tensor[]"); }
STABLE_TORCH_LIBRARY_IMPL(wrappers, CompositeImplicitAutograd, m) {
  m.impl("run", TORCH_BOX(&run));
}
"""


def listed(result):
    results = result if isinstance(result, list | tuple) else [result]
    return [result if isinstance(result, torch.Tensor) else as_tensor(result) for result in results]


def as_tensor(number):
    return torch.tensor(number, dtype=torch.double if isinstance(number, float) else None)


def tensors_in(arguments):
    values = [item for value in arguments.values() for item in listed_or_self(value)]
    return [item for item in values if isinstance(item, torch.Tensor)]


def listed_or_self(value):
    return value if isinstance(value, list) else [value]


def prepared(case, dtype, shape, numbers, grad, device="cpu"):
    """Fresh arguments, and the leaves that they were computed from."""
    arguments = case.arguments(dtype, shape, numbers, device)
    leaves = []
    for name, value in arguments.items():
        if value is None and name in [out.name for out in case.form.schema.outs]:
            arguments[name] = torch.empty(
                0, dtype=torch.int64 if name == "indices" else dtype, device=device
            )
        elif grad and isinstance(value, torch.Tensor) and value.is_floating_point():
            leaves.append(value.requires_grad_())
            arguments[name] = value.clone()
    return arguments, leaves


def eager(case, arguments):
    """None where eager torch refuses the arguments."""
    schema = case.form.schema
    op = getattr(getattr(torch.ops.aten, schema.name), schema.overload or "default")
    torch.default_generator.manual_seed(0)
    try:
        with warnings.catch_warnings(action="ignore"):
            return listed(op(**arguments))
    except (RuntimeError, IndexError, ValueError, TypeError):
        return None


def ported(case, arguments, numbers):
    torch.default_generator.manual_seed(0)
    which = INDEX[case.key]
    return torch.ops.wrappers.run(which, tensors_in(arguments), [as_tensor(n) for n in numbers])


def is_comparable(case):
    schema = case.form.schema
    if schema.name.startswith("_") or any(word in schema.name for word in UNCOMPARABLE):
        return False
    return bool(schema.returns) and all(result.type != "ScalarType" for result in schema.returns)


def runs_eagerly(case):
    results = eager(case, prepared(case, torch.float, (3, 3), (), grad=False)[0])
    return results is not None and all(result.layout == torch.strided for result in results)


CASES = list(filter(None, map(make_case, all_schemas())))
LOWERED = [case for case in CASES if case.form.schema.scalars]
PLAIN = [case for case in CASES if not case.form.schema.scalars and is_comparable(case)]
PLAIN = [case for case in PLAIN[::SAMPLE_STEP] if runs_eagerly(case)]
INDEX = {case.key: at for at, case in enumerate(LOWERED + PLAIN)}


@pytest.fixture(scope="module", autouse=True)
def library(tmp_path_factory):
    cases = LOWERED + PLAIN
    branches = (f"case {INDEX[case.key]}: return listed({case.cpp_call()});" for case in cases)
    root = tmp_path_factory.mktemp("wrappers")
    workspace, header = Workspace(root), SupportHeader("stable_compat.h", "stable_compat")
    generated = [Helper(case.wrapper.identity, case.wrapper.code) for case in cases]
    header.add(workspace, [*generated, "item_number", "number_tensor"])
    files = {header.path: workspace.read(header.path), "ops.cpp": HARNESS % "\n".join(branches)}
    harness.make_project(root, files)
    harness.load(
        harness.build_stable(root, f"-DTORCH_TARGET_VERSION={DEFAULT_FLOOR.pin}"), "wrappers"
    )


def knowledge(case, numbers):
    """What the rule knows when the numbers are written as literals."""
    return {
        scalar.name: frozenset([number, "floating" if isinstance(number, float) else "integer"])
        for scalar, number in zip(case.form.schema.scalars, numbers, strict=False)
    }


def tolerance(case, numbers, dtype):
    """None but for the cases that the rule reports as a possible change."""
    if not case.wrapper.lowering.difference(knowledge(case, numbers)):
        return 0
    return 8 * torch.finfo(dtype).eps if dtype.is_floating_point or dtype.is_complex else 0


def is_cast_into_out(case, dtype):
    """There the strides of a resized `out` depend on whether ATen's kernel needs a temporary."""
    return case.form.schema.outs and (dtype != torch.float or case.form.name[:-4] in COMPARISONS)


def compare(case, dtype, shape, numbers, grad=False, device="cpu"):
    """Whether eager torch took the arguments. If so, the wrapper must agree with it."""
    before, old_leaves = prepared(case, dtype, shape, numbers, grad, device)
    expected = eager(case, before)
    if expected is None:
        return False
    after, new_leaves = prepared(case, dtype, shape, numbers, grad, device)
    actual = ported(case, after, numbers)
    where = f"{dtype}, {shape}, {numbers}"
    pairs = [(actual, expected), (tensors_in(after), tensors_in(before))]
    for new, old in itertools.chain(*(zip(*pair, strict=True) for pair in pairs)):
        assert (new.dtype, new.shape, new.device) == (old.dtype, old.shape, old.device), where
        assert new.stride() == old.stride() or is_cast_into_out(case, dtype), where
        assert new.requires_grad == old.requires_grad, where
        if not torch.equal(new, old):
            loose = tolerance(case, numbers, old.dtype)
            scale = loose and old.abs().nan_to_num(0, 0, 0).max().item()
            message = f"{where}: {new} != {old}"
            torch.testing.assert_close(
                new, old, rtol=loose, atol=loose * scale, equal_nan=True, msg=message
            )
    if expected[0].requires_grad:
        try:
            wanted = gradients(expected, old_leaves)
        except RuntimeError:  # eager torch has no derivative either
            return True
        torch.testing.assert_close(gradients(actual, new_leaves), wanted, equal_nan=True)
    return True


def gradients(results, leaves):
    return torch.autograd.grad(results[0].sum(), leaves, materialize_grads=True)


def numbers_for(case):
    single = len(case.form.schema.scalars) == 1
    for numbers in [(number,) for number in NUMBERS] if single else SEVERAL:
        if case.key.startswith(SMALL_NUMBERS_ONLY) and single and not 0 <= numbers[0] < 300:
            continue
        if case.key.startswith("softplus") and numbers[0] == 0:
            continue  # it divides by beta
        if case.key == "arange.out" and isinstance(numbers[0], float):
            continue  # into an integer tensor, torch's own length is not the same everywhere
        if case.wrapper.lowering.covers(knowledge(case, numbers)):
            yield numbers


def test_every_lowering_has_a_case():
    with_scalars = [schema for schema in all_schemas() if schema.scalars]
    lowered = [
        scalar.key for scalar in with_scalars if lower(next(forms(scalar, CATALOG)), CATALOG)
    ]
    assert [case.key for case in LOWERED] == lowered
    assert len(PLAIN) > 150


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
@pytest.mark.parametrize("case", LOWERED, ids=lambda case: case.key)
def test_a_scalar_lowering_matches_eager(case, device):
    shares_its_code = case.form.schema.outs or case.key.startswith("special_")
    dtypes = [torch.int64, torch.half, torch.float] if shares_its_code else DTYPES
    dtypes = [*dtypes, torch.double] if "dtype_out" in case.key else dtypes
    if case.key.startswith("pow"):
        dtypes = [item for item in dtypes if item != torch.bool]  # the Tensor overload throws
    grid = itertools.product(dtypes, SHAPES, numbers_for(case))
    assert sum(compare(case, *point, device=device) for point in grid), "eager torch took none"
    if not case.form.schema.outs:
        for numbers in list(numbers_for(case))[:4]:
            compare(case, torch.double, (3, 3), numbers, grad=True, device=device)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int32, torch.half])
def test_a_fill_that_overflows_says_what_eager_says(dtype):
    number = 2**53 + 1
    with pytest.raises(RuntimeError, match="without overflow") as expected:
        torch.zeros(2, dtype=dtype).fill_(number)
    with pytest.raises(RuntimeError, match=re.escape(str(expected.value))):
        torch.ops.wrappers.run(
            INDEX["fill_.Scalar"], [torch.zeros(2, dtype=dtype)], [as_tensor(number)]
        )


@pytest.mark.parametrize("case", PLAIN, ids=lambda case: case.key)
def test_a_plain_wrapper_matches_eager(case):
    assert compare(case, torch.float, (3, 3), ())
    compare(case, torch.int32, (3, 3), ())
