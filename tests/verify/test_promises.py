"""What verify says of an op's marks and its fake, and of the op under torch's tools.

The ops are written in Python, so nothing is built.
"""

import pytest
import torch

from migrator.verify.arguments import Arguments
from migrator.verify.child.observe import observe
from migrator.verify.child.promises import broken_promises
from migrator.verify.child.targets import resolve
from migrator.verify.child.traced import observe_under
from migrator.verify.compare import compare_under
from migrator.verify.observation import Observation
from migrator.verify.variants import AS_RECORDED
from tests.verify.support import recorded

pytestmark = pytest.mark.xdist_group("verify-promises")


def add_one(x):
    x.numpy()[:] += 1  # As a raw kernel does, this writes behind torch's back.


def positives(x):
    return torch.tensor([value for value in x.tolist() if value > 0])


def any_length(x):
    return x.new_empty([torch.library.get_ctx().new_dynamic_size()])


OPS = {  # the schema, the kernel and the fake
    "honest": ("(Tensor x) -> Tensor", lambda x: -x.detach(), torch.empty_like),
    "tracked": ("(Tensor x) -> Tensor", torch.neg, torch.empty_like),
    "marked": ("(Tensor(a!) x) -> ()", add_one, lambda x: None),
    "dynamic": ("(Tensor x) -> Tensor", positives, any_length),
    "unmarked": ("(Tensor x) -> ()", add_one, lambda x: None),
    "guessed": ("(Tensor x) -> Tensor", positives, torch.empty_like),
    "widened": ("(Tensor x) -> Tensor", torch.Tensor.double, torch.empty_like),
    "viewing": ("(Tensor x) -> Tensor", lambda x: x[:], torch.empty_like),
    "refusing": ("(Tensor x) -> Tensor", torch.neg, lambda x: x.size(1)),
    "fakeless": ("(Tensor x) -> Tensor", torch.neg, None),
}


@pytest.fixture(scope="module", autouse=True)
def library():
    library = torch.library.Library("promising", "DEF")
    for name, (schema, kernel, fake) in OPS.items():
        library.define(name + schema)
        library.impl(name, kernel, "CPU")
        library.impl(name, torch.library.fallthrough_kernel, "Autograd")
        if fake:
            torch.library.register_fake(f"promising::{name}", lambda x, f=fake: f(x), lib=library)
    return library


def call_of(name):
    return recorded(f"promising::{name}", Arguments([torch.tensor([1.0, -2.0, 3.0])], {}), ("x",))


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        ("honest", ""),
        ("marked", ""),
        ("dynamic", ""),
        ("fakeless", ""),
        ("unmarked", "the op writes x, which its schema does not mark"),
        ("guessed", "the fake kernel gives result the shape [3], not [2]"),
        ("widened", "the fake kernel gives result the dtype float32, not float64"),
        ("viewing", "result shares the memory of x, which the schema does not say"),
        ("refusing", "the fake kernel raises IndexError for a call that the real one takes"),
    ],
)
def test_a_call_is_checked_against_the_schema_and_the_fake(name, fault):
    call = call_of(name)
    op = resolve(call.target)
    seen = observe(op, call, AS_RECORDED.inputs(call), AS_RECORDED.mode)
    assert "".join(broken_promises(op, call, AS_RECORDED.inputs(call), seen)) == fault


def under(tool, name):
    call = call_of(name)
    return observe_under(tool, resolve(call.target), call, lambda other: None)


@pytest.mark.parametrize(
    ("tool", "name", "works"),
    [
        ("opcheck", "marked", True),
        ("opcheck", "unmarked", False),
        ("fullgraph", "honest", True),
        ("fullgraph", "fakeless", False),
        ("torch.compile", "fakeless", True),
        ("torch.export", "honest", True),
        ("torch.export", "fakeless", False),
        ("torch.vmap", "honest", True),
        ("torch.vmap", "marked", False),
    ],
)
def test_a_tool_takes_an_op_or_not(tool, name, works):
    assert under(tool, name).works is works


@pytest.mark.parametrize(("name", "slot"), [("unmarked", "input x"), ("tracked", "gradient of x")])
def test_what_the_compiler_drops_is_seen(name, slot):
    assert under("fullgraph", name).unlike_eager == slot


WORKS, FAILS, WRONG = Observation(), Observation(error="no"), Observation(unlike_eager="result")


@pytest.mark.parametrize(
    ("old", "new", "differs"),
    [
        (WORKS, FAILS, True),
        (WORKS, WRONG, True),
        (FAILS, WRONG, True),
        (FAILS, WORKS, False),
        (FAILS, FAILS, False),
        (WRONG, WRONG, False),
    ],
)
def test_a_port_may_neither_lose_a_tool_nor_mislead_it(old, new, differs):
    assert bool(compare_under("torch.export", old, new).differences) is differs
