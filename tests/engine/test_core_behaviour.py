"""One source, built as it is and as it is ported: both must answer and fail alike."""

import itertools
import re
from pathlib import Path

import pytest
import torch

from tests import harness

pytestmark = pytest.mark.xdist_group("core_behaviour")
SOURCE = (Path(__file__).parents[1] / "fixtures/behaviour/core.cpp").read_text()
DTYPES = [
    getattr(torch, name)
    for name in (
        *("bool", "uint8", "int8", "int16", "int32", "int64", "uint16", "float16", "bfloat16"),
        *("float32", "float64", "complex64", "complex128", "float8_e5m2"),
    )
]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    def project(name):
        files = {"core.cpp": SOURCE.replace("NAMESPACE", name)}
        return harness.make_project(tmp_path_factory.mktemp(name), files)

    old, new = project("core_old"), project("core_new")
    harness.port_cleanly(new)
    return (
        harness.load(harness.build_legacy(old), "core_old"),
        harness.load(harness.build_stable(new), "core_new"),
    )


def answer(op, *arguments):
    try:
        return op(*arguments)
    except (RuntimeError, ValueError, IndexError) as error:
        text = re.sub(r"^\S+( \S+>)?, \S+:\d+, |^\[F.*?\] ", "", str(error))
        return "error: " + re.split(r"  \(Could this|\nException raised", text)[0].strip()


def same(both, name, *arguments):
    old, new = (answer(getattr(ops, name), *arguments) for ops in both)
    assert new == old
    return new


@pytest.mark.parametrize("which", range(25))
def test_a_failed_check_keeps_its_message(both, which):
    x, y = torch.ones(2, 3).t(), torch.ones(4, dtype=torch.double)
    assert same(both, "fail", which, x, y).startswith("error: ")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_dtype_prints_dispatches_and_widens_alike(both, dtype):
    x = torch.empty(2, dtype=dtype)
    same(both, "fail", 1, x, x)
    same(both, "fail", 4, x, x)
    same(both, "describe", x)
    same(both, "wider_types", x)
    for form in range(12):
        same(both, "width", form, x)


@pytest.mark.parametrize("shape", [(2, 3, 4, 5), (2, 1, 4, 1), (2, 3, 4, 5, 6), (1,)], ids=str)
def test_memory_formats_are_told_alike(both, shape):
    x = torch.ones(shape)
    same(both, "describe", x)
    same(both, "describe", x.movedim(-1, min(1, x.dim() - 1)))


@pytest.mark.parametrize(("rank", "steps"), [(3, (1, 2)), (4, (0, 1, 2, 4, 9)), (5, (1, 2, 8))])
def test_any_strides_suggest_the_same_format_and_density(both, rank, steps):
    storage, seen = torch.empty(100), set()
    for sizes in itertools.product((0, 1, 2) if rank < 5 else (1, 2), repeat=rank):
        for strides in itertools.product(steps, repeat=rank):
            seen.add(same(both, "layout_facts", storage.as_strided(sizes, strides)))
    assert len(seen) == (2 if rank == 3 else 4)
    same(both, "layout_facts", torch.ones([2] * rank).to_sparse())


def test_math_calls_keep_their_overloads(both):
    assert same(both, "math", -0.75)[0] == 0.75


def test_accessors_follow_strides_in_a_parallel_loop(both):
    x, out = torch.arange(24.0, dtype=torch.double).view(4, 6).t(), torch.zeros(12).double()[::2]
    both[1].row_sums(x, out)
    assert out.tolist() == x.sum(1).tolist()


def test_a_warning_reaches_the_same_place(both, capfd, recwarn):
    seen = []
    for ops in both:
        ops.warn(torch.ones(2, 3))
        caught = [str(each.message) for each in recwarn]
        recwarn.clear()
        seen.append(("sizes [2, 3]" in capfd.readouterr().err, "sizes [2, 3]" in "".join(caught)))
    assert seen[0] == seen[1]
    assert any(seen[1])


def test_a_name_in_an_openmp_clause_is_ported(tmp_path):
    source = """
        #include <ATen/Parallel.h>
        void clear(float* data) {
        #pragma omp parallel for num_threads(at::get_num_threads())
          for (int i = 0; i < 8; ++i) data[i] = 0;
        }
    """
    harness.port_cleanly(harness.make_project(tmp_path, {"a.cpp": source}))
    harness.compile_stable(tmp_path, "-fopenmp")
