"""Each gives one clear message with the cure, and the other ops still port."""

import resource
import subprocess
import sys
import time

import pytest

from migrator.core import textform
from migrator.core.cache import cache_dir
from migrator.core.errors import MigrateError
from migrator.core.request import Request
from migrator.cpp.parse import pch, workers
from migrator.engine.parser import MAX_NESTING
from migrator.engine.pipeline import plan
from tests import harness
from tests.engine.sources import changed, op


@pytest.mark.parametrize(
    ("source", "cause", "cure"),
    [
        (op("b", "int n = ;"), "expected expression", "Fix the error"),
        (op("b", "", ["absent.h"]), "'absent.h' file not found", "-I"),
        (op("b", "\n#pragma clang __debug crash\n"), "could not be analysed", "exclude"),
        (op("b", "(" * (MAX_NESTING + 1) + "1" + ")" * (MAX_NESTING + 1)), "limit of 200", "split"),
        (op("b").encode("utf-16"), "UTF-16", "save it as UTF-8"),
    ],
    ids=["syntax", "header", "crash", "nesting", "encoding"],
)
def test_a_broken_file_holds_back_only_itself(tmp_path, source, cause, cure):
    outcome = harness.port(harness.make_project(tmp_path, {"a.cpp": op("a"), "b.cpp": source}))
    (message,) = outcome.blockers
    assert (message.path, message.level) == ("b.cpp", "error")
    assert cause in message.text
    assert cure in message.text + message.advice
    assert changed(outcome) == {"a.cpp"}


def test_an_optional_library_that_is_missing_holds_nothing_back(tmp_path):
    body = "\n#if HAVE_CODEC\n#include <codec.h>\n  encode(x.contiguous());\n#endif\n"
    root = harness.make_project(tmp_path, {"a.cpp": op("a", body)})
    harness.port_cleanly(root, flags=("-DHAVE_CODEC=1",))
    assert "x.contiguous()" not in (root / "a.cpp").read_text()


@harness.needs_nvcc
@pytest.mark.parametrize("line", ["*p = typo;", "*p = p;"])
def test_an_error_in_a_kernel_is_never_passed_over_in_silence(tmp_path, line):
    kernel = f"__global__ void k(int* p) {{ {line} }}\n"
    outcome = harness.port(harness.make_project(tmp_path, {"a.cu": op("a") + kernel}))
    assert [each.level for each in outcome.messages if each.rule == "parse"] == ["note"]


def test_a_huge_file_is_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.cpp").open("wb") as stream:
        stream.truncate(200 * textform.MAX_FILE_BYTES)

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    command = [sys.executable, "-m", "migrator", "all", "-C", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == 2
    assert "over the limit of 16 MiB" in done.stdout


def test_a_parse_that_hangs_is_given_up(monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_PER_TASK", 0.2)
    with workers.Workers(1) as pool:
        ((_, result),) = pool.run(time.sleep, [3600])
    assert "longer than the limit" in result.why


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ('targte = "2.11"', "did you mean 'target'"),
        ("target = 2.11", "must be a string"),
        ('target = "2.9"', "too old"),
        ('backend = ["tpu"]', "no backend 'tpu'"),
        ('ignore = ["torch-chek"]', "did you mean torch-check"),
        ("jobs = ", "not valid TOML"),
    ],
)
def test_a_bad_config_is_named(tmp_path, config, expected):
    files = {"a.cpp": op("a"), "pyproject.toml": f"[tool.migrate]\n{config}\n"}
    done = harness.migrate("all", "-C", harness.make_project(tmp_path, files))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert expected in done.stderr


@pytest.mark.parametrize(("version", "expected"), [(None, "reinstall"), ("2.6.0", "too old")])
def test_a_missing_or_old_torch_is_named(tmp_path, version, expected):
    files = {"a.cpp": op("a"), ".torch/include/ATen/ATen.h": ""}
    files |= {".torch/version.py": f"__version__ = '{version}'\n"} if version else {}
    root = harness.make_project(tmp_path, files)
    for command in ("all", "doctor"):
        done = harness.migrate(command, "-C", root, env={"MIGRATE_TORCH": str(root / ".torch")})
        assert done.returncode == 2
        assert expected in done.stdout + done.stderr


def test_missing_system_headers_are_named(monkeypatch):
    pch.require_system_headers()
    monkeypatch.setattr(pch, "platform_flags", lambda: ["-nostdinc"])
    with pytest.raises(MigrateError, match="install a C\\+\\+ compiler"):
        pch.require_system_headers()


def test_a_remembered_result_is_dropped_when_damaged_or_when_a_header_changes(tmp_path):
    files = {
        "project/a.cpp": "#include <width.h>\n" + op("a", "int n = WIDTH;"),
        "width.h": "#define WIDTH 2\n",
    }
    request = Request(harness.make_project(tmp_path, files) / "project", flags=(f"-I{tmp_path}",))

    def run():
        said = []
        return plan(request, said.append), any("analysing: 1 unchanged" in line for line in said)

    before = set((cache_dir() / "results").glob("*"))
    (first, _), (second, recalled) = run(), run()
    assert (second, recalled) == (first, True)
    for entry in set((cache_dir() / "results").glob("*")) - before:
        entry.write_bytes(entry.read_bytes()[:-9] + b"corrupted")
    assert run() == (first, False)
    (tmp_path / "width.h").write_text("// WIDTH is gone\n")
    assert "WIDTH" in run()[0].blockers[0].text


def test_the_cache_survives_two_runs_at_once_and_is_rebuilt_when_damaged(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    monkeypatch.setenv("MIGRATE_CACHE_DIR", str(cache))
    source = (
        "#include <torch/csrc/stable/tensor.h>\nint f(torch::stable::Tensor x) { return x.%s(); }\n"
    )
    root = harness.make_project(tmp_path / "project", {"a.cpp": source % "dim"})
    command = [sys.executable, "-m", "migrator", "scan", "--check", "-C", root]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [each.wait() for each in runs] == [0, 0]
    (header,) = cache.glob("*.pch")
    (root / "a.cpp").write_text(source % "ndimension")
    for damage in (
        lambda: header.write_bytes(header.read_bytes()[:100_000]),
        lambda: header.with_suffix(".h").write_text("// stale\n"),
    ):
        damage()
        done = harness.migrate(*command[3:])
        assert (done.returncode, "ndimension" in done.stdout) == (1, True)


def test_an_error_inside_a_library_template_names_the_line_that_used_it(tmp_path):
    body = "std::vector<at::Tensor> all{x};\nstd::accumulate(all.begin(), all.end(), x);"
    source = op("b", body, ["numeric", "vector"])
    (blocker,) = harness.port(harness.make_project(tmp_path, {"b.cpp": source})).blockers
    assert "std::accumulate" in (tmp_path / "b.cpp").read_text().splitlines()[blocker.line - 1]
