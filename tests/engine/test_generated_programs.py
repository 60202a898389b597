"""Random expressions over tensors give the same results before and after the port."""

import random
import re

import pytest
import torch

from tests import harness

pytestmark = pytest.mark.xdist_group("generated_programs")
COUNT = 60
PRELUDE = """
#include <ATen/ATen.h>
#include <torch/library.h>

#define SAME(e) e
#define GROUPED(e) (e)
#define DOUBLED(t) ((t) + (t))
#define DENSE(t) (t).contiguous()
#define ROWS(t) (t).size(0)
#define THREE 3

template <typename T>
T through(const T& value) { return value; }
"""
# `T` is a 3 by 3 tensor that binds as tightly as a name, `N` a number, and `~` a gap.
TENSORS = (
    *("(T~+~T)", "(T - T * N)", "(N~*~T + T)", "(-T~- -T)", "(T / 2 - N)", "(N - T)"),
    *("T~.~t()", "T.abs(~)", "T.clamp(~-2,~N~)", "at::relu(~T~)", "at::mul(T,~T~+ T)"),
    *(
        "T.flip({0})",
        "T.to(at::kDouble)",
        "T~[1].expand({THREE,~3})",
        "T.sum(0, true).repeat({3, 1})",
    ),
    *("SAME(T)", "GROUPED(T~* N)", "DOUBLED(T - N)", "DENSE(T)", "through(T)", "(&x)->clone()"),
    *("(N > 2 ? T : T + 1)", "[&] { return T~* N; }()", "at::where(T > N, T, -T)"),
)
NUMBERS = ("2", "THREE", "0.5", "ROWS(T)", "(T.ndimension() - 4)", "(72 / T.element_size())")
GAPS = (" ", "", " /* a, b) */ ", " // (note\n    ")


def expand(form, depth, rng):
    def part(letter):
        if letter == "~":
            return rng.choice(GAPS)
        if letter == "T":
            return expand(rng.choice(TENSORS), depth - 1, rng) if depth > 0 else rng.choice("xy")
        return expand(rng.choice(NUMBERS), 0, rng)

    return re.sub(r"~|\b[TN]\b", lambda found: part(found[0]), form)


def program(namespace):
    rng = random.Random(7)
    cases = "".join(f"    case {n}: return {expand('T', 3, rng)};\n" for n in range(COUNT))
    return f"""{PRELUDE}
at::Tensor run(int64_t which, const at::Tensor& x, const at::Tensor& y) {{
  switch (which) {{
{cases}  }}
  return x;
}}

TORCH_LIBRARY({namespace}, m) {{
  m.def("run", &run);
}}
"""


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    old, new = (
        harness.make_project(tmp_path_factory.mktemp(name), {"p.cpp": program(name).encode()})
        for name in ("program_old", "program_new")
    )
    harness.port_cleanly(new)
    for comment in ("/* a, b) */", "(note"):
        assert (new / "p.cpp").read_text().count(comment) == program("").count(comment)
    return (
        harness.load(harness.build_legacy(old), "program_old"),
        harness.load(harness.build_stable(new), "program_new"),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32, torch.float16], ids=str)
def test_results_are_equal(both, dtype):
    generator = torch.Generator().manual_seed(0)
    x, y = torch.randint(-4, 5, (2, 3, 3), generator=generator).to(dtype)
    for which in range(COUNT):
        old, new = (ops.run(which, x, y.t()) for ops in both)
        torch.testing.assert_close(new, old, rtol=0, atol=0, check_stride=True, msg=f"case {which}")
