"""Each `#if` branch with torch code in it is ported, or is reported."""

import pytest
import torch

from migrator.cpp.parse.toolchain import STANDINS
from tests import harness
from tests.engine.sources import op
from tests.parsing.projects import DEAD_END, HEAD, of_rule, planned, setup_py, written

EVERY_KIND = r"""
#define PLATFORM(n) 0
#define TWICE(t) ((t) + (t))
#define COMPILER (__GNUC__ * 100 + __GNUC_MINOR__)
#ifdef _WIN32
#include <Windows.h>
#endif
#ifdef __APPLE__
#define HALVED(v) ((v) / 2)
#else
#define HALVED(v) ((v) * 0.5)
#endif
#ifdef NESTED
#include "nested.h"
#endif

struct Layer { at::Tensor weight; };
static auto made() { return at::ones({1}); }
template <typename T> at::Tensor scaled(const at::Tensor& t, T by) { return t * by; }

static at::Tensor by_compiler(const at::Tensor& x) {
#if defined(__GNUC__) && !defined(__clang__) && COMPILER >= 900
  return x * 2;
#else
  return x * 3;
#endif
}

at::Tensor by_platform(const at::Tensor& x) {
#ifdef _WIN32
  DWORD salt = GetCurrentProcessId();
  auto y = x * salt;
  return y.sum(0);
#elif PLATFORM(3)
  return x.flip(0);
#elif __has_include(<no_such_header.h>)
  return x - 1;
#elif TORCH_VERSION_MAJOR == 2 && TORCH_VERSION_MINOR >= 30
  return x - 2;
#else
  return HALVED(x);
#endif
}

int64_t without_a_variable() {
  Layer layer;
#ifdef FIELD
  return (layer.weight + 1).numel();
#elif defined(RESULT)
  return (made() + 1).numel();
#elif defined(MACRO)
  return TWICE(made()).numel();
#elif defined(TEMPLATE)
  return scaled(made(), 2.5).numel();
#endif
  return 0;
}

TORCH_LIBRARY(every_branch, m) { m.def("by_compiler", &by_compiler); }
"""
NESTED = "#ifdef INNER\ninline at::Tensor inner(const at::Tensor& x) { return x / 2; }\n#endif\n"


def test_every_kind_of_branch_is_ported(tmp_path):
    root = harness.make_project(tmp_path, {"a.cpp": HEAD + EVERY_KIND, "nested.h": NESTED})
    harness.port_cleanly(root)
    assert "(v) / 2" not in (root / "a.cpp").read_text()
    ops = harness.load(harness.build_stable(root), "every_branch")
    assert ops.by_compiler(torch.ones(1)).item() == 2

    # One more build takes all the other branches, each in a function of its own.
    lines = (root / "a.cpp").read_text().splitlines()
    switches = ("#if", "#el", "#endif")
    opened = ["{" if x.startswith("#if") else "}" if x == "#endif" else "}{" for x in lines]
    first = next(index for index, line in enumerate(lines) if "struct Layer" in line)
    body = [o if x.startswith(switches) else x for x, o in zip(lines, opened, strict=True)]
    text = "\n".join([*lines[:first], "#include <windows.h>", *body[first:]])
    (root / "all.cpp").write_text(text)
    windows = STANDINS / "host/windows"
    harness.compile_object(root / "all.cpp", "-DNESTED", "-DINNER", f"-I{windows}", "-fsyntax-only")


VERSION = "#include <torch/version.h>\n"


def test_a_branch_that_the_new_headers_would_switch_blocks(tmp_path):
    source = branch("#if TORCH_VERSION_MINOR < 99 && TORCH_VERSION_MAJOR", "return x;")
    assert not planned(tmp_path / "defined", {"a.cpp": VERSION + source}).blockers
    (blocker,) = planned(tmp_path / "undefined", {"a.cpp": source}).blockers
    assert (blocker.rule, "would be taken" in blocker.text) == ("resolution", True)


def branch(condition, code):
    return op("a", f"\n{condition}\n  {code}\n#endif\n")


@pytest.mark.parametrize(
    "condition",
    ["#if 0", "#if TORCH_VERSION_MAJOR < 2", "#ifdef OLD\n// migrate: not ported"],
)
def test_a_dead_branch_stays_as_it_is(tmp_path, condition):
    code = f"at::Tensor y = x; {DEAD_END}"
    root = harness.make_project(tmp_path, {"a.cpp": VERSION + branch(condition, code)})
    outcome = harness.port_cleanly(root)
    assert code in written(outcome, "a.cpp")
    assert {status.state for status in harness.port(root).ops} == {"ported"}


def test_a_branch_that_no_build_takes_is_ported_if_it_can_be(tmp_path):
    source = branch("#ifdef WITH_ODD", "return at::empty({1}, at::kByte);")
    outcome = planned(tmp_path, {"a.cpp": source, "setup.py": setup_py()})
    assert (of_rule(outcome, "branch"), "at::kByte" in written(outcome, "a.cpp")) == ([], False)


@pytest.mark.parametrize("code", [DEAD_END, "if (x.device().type() == at::kMLU) return x;"])
def test_a_branch_blocks_only_if_some_build_takes_it(tmp_path, code):
    source = branch("#ifdef WITH_ODD", code)
    left = planned(tmp_path / "never", {"a.cpp": source, "setup.py": setup_py()})
    assert not left.blockers
    assert f"// migrate: not ported\n  {code}" in written(left, "a.cpp")
    assert ["WITH_ODD" in message.text for message in of_rule(left, "branch")] == [True]

    script = setup_py(extra='if os.getenv("ODD"):\n    macros += [("WITH_ODD", None)]')
    files = {"a.cpp": source, "setup.py": script}
    assert planned(tmp_path / "built", files).blockers
    assert not planned(tmp_path / "built", files, flags=("-UWITH_ODD",)).blockers


@pytest.mark.parametrize(
    "code",
    [
        "auto p = decode(); return at::from_blob(p, {1}, at::kByte);",
        "codec_t n = 2; auto y = x * n; return y;",
        "return x.narrow(0, CODEC_START, 1);",
    ],
)
def test_a_missing_header_is_named_as_the_cause(tmp_path, code):
    source = "#if HAVE_CODEC\n#include <codec/decode.h>\n#endif\n" + branch("#if HAVE_CODEC", code)
    (blocker,) = planned(tmp_path, {"a.cpp": source}).blockers
    assert "'codec/decode.h' file not found" in blocker.text
    assert 'flags = ["-UHAVE_CODEC"]' in blocker.advice


@harness.needs_nvcc
def test_a_headers_cuda_branch_is_left_to_the_cuda_source(tmp_path):
    header = (
        "#pragma once\n#include <ATen/ATen.h>\n#ifdef __CUDACC__\n"
        "__global__ void fill(float* p) { p[threadIdx.x] = 1; }\n"
        "inline void run(const at::Tensor& x) { fill<<<1, x.numel()>>>(x.data_ptr<float>()); }\n"
        "#define ON_GPU\n#endif\n"
        "#ifdef ON_GPU\ninline void run_twice(const at::Tensor& x) { run(x); run(x); }\n#endif\n"
    )
    files = {"a.cpp": op("a", "", ["k.h"]), "b.cu": op("b", "run(x);", ["k.h"]), "k.h": header}
    outcome = planned(tmp_path, files)
    assert (outcome.blockers, of_rule(outcome, "branch")) == ((), [])
    assert "x.mutable_data_ptr<float>()" in written(outcome, "k.h")
