"""The helpers that have a short route give what eager torch gives, on that route and off it."""

import itertools
import math
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._python_dispatch import TorchDispatchMode

import migrator_rules
from tests import harness
from tests.parity.compare import differences, observe

pytestmark = pytest.mark.xdist_group("fast calls")

SOURCE = (Path(__file__).parent / "fixtures/fast_calls.cpp").read_text()
GRID = torch.arange(12.0).view(3, 4)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = harness.make_project(tmp_path_factory.mktemp("fast"), {"source.cpp": SOURCE})
    harness.port_cleanly(root, fast_calls=True)
    return root


@pytest.fixture(scope="module")
def ops(root):
    return harness.load(harness.build_stable(root), "fast_calls")


def test_the_source_uses_every_helper(root):
    used = re.findall(r"// helper: (\w+)", (root / "stable_compat.h").read_text())
    helpers = (Path(migrator_rules.__file__).parent / "support/fast").glob("*.h")
    assert {file.stem for file in helpers} <= set(used)


def ops_run_by(function, *arguments):
    names = []

    class Log(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            names.append(op.overloadpacket.__name__)
            return op(*args, **(kwargs or {}))

    with Log():
        function(*arguments)
    return names


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("read_one", (GRID[0], 1), "as_strided _local_scalar_dense"),
        ("read_one", (GRID[0], -1), "select _local_scalar_dense"),
        ("store", (GRID, 1, 1), "new_zeros copy_ as_strided fill_"),
        ("empty_like", (GRID,), "new_empty"),
        ("empty_like", (GRID.t(),), "empty_like"),
        ("with_int", ("mul", GRID[0, 0], 2), "scalar_tensor mul"),
        ("add", (torch.tensor(1), torch.tensor(2), 1), "scalar_tensor scatter_add"),
    ],
)
def test_the_short_route_is_taken_and_a_mode_sees_it(ops, name, arguments, expected):
    assert ops_run_by(getattr(ops, name), *arguments) == expected.split()


MATRICES = {
    "plain": GRID,
    "transposed": GRID.t(),
    "offset": GRID[1:, 1::2],
    "expanded": GRID[1].expand(3, 4),
    "integers": GRID.to(torch.int16),
    "negated": (GRID * 1j).conj().imag,
    "with a gradient": GRID.clone().requires_grad_(),
    "sparse": GRID.to_sparse(),
    "of three dims": GRID[:, :, None],
    "zero": torch._efficientzerotensor(3, 4)[1:],
    "wrapped": TwoTensor(GRID, GRID)[1:],
}


@pytest.mark.parametrize("x", MATRICES.values(), ids=MATRICES)
def test_reading_an_element(ops, x):
    for i, j in itertools.product(*(range(-size, size) for size in x.shape[:2])):
        assert ops.read_two.default.decompose(x, i, j) == x[i][j].item()
        assert ops.read_one.default.decompose(x[i], j) == x[i][j].item()


@pytest.mark.parametrize(
    ("x", "indices", "error", "text"),
    [
        (GRID, (3, 0), IndexError, r"index 3 out of range for tensor of size \[3, 4\]"),
        (GRID, (0, -5), IndexError, r"index -5 out of range for tensor of size \[4\]"),
        (GRID[0], (4,), IndexError, r"index 4 out of range for tensor of size \[4\]"),
        (GRID[0], (0, 0), IndexError, "cannot be applied to a 0-dim tensor"),
        (GRID, (0,), RuntimeError, "a Tensor with 4 elements cannot be converted"),
        (GRID * 100, (2, 0), RuntimeError, "without overflow"),
        (GRID.to("meta")[1:], (0, 0), RuntimeError, "meta tensors"),
    ],
)
def test_a_bad_read_raises_as_before(ops, x, indices, error, text):
    with pytest.raises(error, match=text):
        (ops.read_one if len(indices) == 1 else ops.read_two)(x, *indices)


def test_a_read_passes_through_wrappers_and_tracers(ops):
    gradient = torch.func.grad(lambda x: x.sum() * ops.read_one.default.decompose(x, 2))
    with ThreadPoolExecutor(1) as thread:  # which then keeps to the general route
        assert thread.submit(gradient, GRID[1]).result()[0] == 6
    for read in (lambda x: ops.read_two(x, 1, 2), lambda x: ops.read_one(x[1], 2)):
        with pytest.raises(RuntimeError) as raised:
            make_fx(read)(GRID)
        assert "get value out of a tracing tensor" in str(raised.value.__cause__)


def stored(x, i, j):
    out = torch.zeros(3, 4, dtype=x.dtype).copy_(x)
    out.select(0, i).select(0, j).fill_(7)
    return out


@pytest.mark.parametrize("place", [(0, 0), (2, 1), (-1, -2), (3, 0), (0, 4)])
def test_storing_an_element(ops, place):
    runs = (lambda given, run=run: run(*given, *place) for run in (stored, ops.store))
    assert differences(*(observe(run, [GRID], grad=True) for run in runs)) == []


def test_a_store_counts_as_a_version_and_can_be_traced(ops):
    assert ops.store(GRID, 1, 2)._version == stored(GRID, 1, 2)._version
    other = (GRID + 1).t().contiguous().t()
    for mode in ("real", "fake"):
        traced = make_fx(lambda x: ops.store(x, 1, 2), tracing_mode=mode)(GRID)
        assert torch.equal(traced(other), stored(other, 1, 2))


LAYOUTS = [
    *(GRID, GRID.t(), GRID[:, ::2], GRID[0, 0], GRID[:0], GRID[:1], GRID[:, :1], GRID.t()[:1]),
    *(GRID[0].expand(2, 4), torch.ones(5000), torch.ones([1] * 9), GRID.to("meta")),
    torch.ones(2, 1, 3, 3).to(memory_format=torch.channels_last),
]


def facts(tensor):
    return tensor.shape, tensor.stride(), tensor.dtype, tensor.device, tensor.requires_grad


@pytest.mark.parametrize("x", LAYOUTS, ids=lambda x: f"{x.shape}{x.stride()}")
def test_a_buffer_is_laid_out_as_before(ops, x):
    x = x.detach().requires_grad_()
    assert facts(ops.empty_like(x)) == facts(torch.empty_like(x))
    made, expected = ops.zeros_like(x), torch.zeros_like(x)
    assert (facts(made), made._version) == (facts(expected), expected._version)
    assert made.is_meta or not made.any()


@pytest.fixture(params=["cpu", "fake cuda", *(["cuda"] if torch.cuda.is_available() else [])])
def device(request):
    with FakeTensorMode() if "fake" in request.param else nullcontext():
        yield request.param.removeprefix("fake ")


def test_a_tensor_from_sizes_is_laid_out_as_before(ops, device):
    x = torch.empty(2, dtype=torch.float16, device=device)
    for size in ([], [0], [2, 0, 3], [1, 3, 1], [2] * 8, [2] * 9):
        made = ops.empty(x, size)
        assert (facts(made), made._version) == (facts(x.new_empty(size)), 0)
        made = ops.zeros(x, size)
        assert facts(made) == facts(x.new_zeros(size, dtype=torch.int64))
        assert type(made) is not torch.Tensor or not made.any()
    route = ["new_zeros"] if device == "cpu" else ["empty_strided", "zero_"]
    assert [name for name in ops_run_by(ops.zeros, x, [2]) if name != "device"] == route


@pytest.mark.parametrize("size", [[-2, -3], [2**40] * 3])
def test_a_bad_size_raises_as_before(ops, size):
    x = GRID.cuda() if torch.cuda.is_available() else GRID
    with pytest.raises(RuntimeError, match=r"negative|overflow"):
        ops.zeros(x, size)


def test_deterministic_mode_still_fills_an_empty_buffer(ops):
    torch._C._set_deterministic_algorithms(True)
    try:
        assert ops.empty_like(GRID).isnan().all()
    finally:
        torch._C._set_deterministic_algorithms(False)


NAMES = ["mul", "div", "div_", "add", "add_", "sub", "sub_", "eq", "ne", "lt", "le", "gt", "ge"]
NUMBERS = [3, -7, 2**24 + 1, 2**31, 2**53 + 2**29 + 1, 0.1, -0.25, 1e-46, 1e39, math.inf]
DTYPES = [torch.float32, torch.float64, torch.int32, torch.int64, torch.float16, torch.uint8]


@pytest.mark.parametrize("name", NAMES)
def test_arithmetic_with_a_number(ops, name):
    values = torch.tensor([0.1, 3, 2**24, 77.7], dtype=torch.float64)
    for dtype, number, part in itertools.product(DTYPES, NUMBERS, (0, 2, slice(None))):
        if dtype in DTYPES[4:] and abs(number) > 3:
            continue  # the general lowering may accept a number that overflows the dtype
        op = ops.with_int if isinstance(number, int) else ops.with_float
        runs = (
            lambda given, number=number: getattr(given[0], name)(number),
            lambda given, number=number, op=op: op(name, given[0], number),
        )
        old, new = (observe(run, [values.to(dtype)[part]], grad=True) for run in runs)
        assert differences(old, new) == [], (dtype, number, part)


def test_a_trace_keeps_the_whole_number(ops):
    for number in (0.1, 0.25):
        traced = torch.jit.trace(
            lambda x, n=number: ops.with_float.default.decompose("mul", x, n), GRID
        )
        assert torch.equal(traced(GRID.double()), GRID.double() * number)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
def test_the_tangent_of_one_element_keeps_its_dtype(ops, name):
    x = torch.tensor(3.0)
    with forward_ad.dual_level():
        result = ops.with_float(name, forward_ad.make_dual(x, x), 2.0)
        assert forward_ad.unpack_dual(result).tangent.dtype == x.dtype


def test_adding_single_integers(ops):
    dtypes = [torch.int32, torch.int64, torch.int8]
    for left, right, alpha in itertools.product(dtypes, dtypes, (1, 2)):
        x, y = (torch.tensor(torch.iinfo(dtype).max, dtype=dtype) for dtype in (left, right))
        runs = (lambda xy, a=alpha: torch.add(*xy, alpha=a), lambda xy, a=alpha: ops.add(*xy, a))
        assert differences(*(observe(run, [x, y]) for run in runs)) == []


def test_arithmetic_under_vmap_and_on_fake_tensors(ops):
    for x in (GRID, GRID.long()[0]):
        added = torch.vmap(lambda x: ops.with_int.default.decompose("add", x, 2))(x)
        assert torch.equal(added, x + 2)
        with FakeTensorMode() as mode:
            assert ops.with_int("add", mode.from_tensor(x)[0], 2).dtype == x.dtype
