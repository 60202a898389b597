import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from migrator.model.files import HEADERS, LANGUAGES
from tests import harness
from tests.engine.sources import BLOCKER, op

REPOSITORY = Path(__file__).parents[2]
CUDA = """
    #include <ATen/ATen.h>
    #include <ATen/cuda/CUDAContext.h>
    #include <ATen/native/cuda/KernelUtils.cuh>
    #include <c10/cuda/CUDAGuard.h>

    template <typename T>
    __global__ void spread(const T* in, T* out, int n) {
      const int i = min(int(blockIdx.x * blockDim.x + threadIdx.x), n - 1);
      at::native::fastAtomicAdd(out, i / 2, n, T(floor(in[i])), true);
    }

    void run(const at::Tensor& x, const at::Tensor& out) {
      at::cuda::CUDAGuard guard(x.device());
      AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "run", [&] {
        spread<<<dim3(4), 256, 0, at::cuda::getCurrentCUDAStream()>>>(
            x.data_ptr<scalar_t>(), out.data_ptr<scalar_t>(), x.numel());
      });
      AT_CUDA_CHECK(cudaGetLastError());
    }
"""


@pytest.fixture
def project(tmp_path):
    return harness.make_project(tmp_path / "project", {"csrc/scale.cpp": op("scale")})


def test_an_unknown_op_suggests_near_names_without_loading_the_parser(project):
    done = harness.migrate("op", "scael", "-C", project, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 2
    assert "did you mean scale?" in done.stderr
    assert "clang" not in done.stderr


def test_nothing_imports_torch_to_port(project):
    done = harness.migrate("op", "scale", "-C", project, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "clang.cindex" in imported
    assert not imported & {"torch", "torchgen"}


def test_diff_check_and_out_write_nothing_and_agree_with_the_port(project, tmp_path):
    before = harness.snapshot(project)
    patch = harness.migrate("op", "scale", "--diff", "-C", project)
    assert harness.migrate("-C", project, "op", "lib::scale", "--check").returncode == 1
    assert harness.migrate("all", "--out", tmp_path / "copy", "-C", project).returncode == 0
    assert (patch.returncode, harness.snapshot(project)) == (0, before)

    harness.run(["git", "apply"], input=patch.stdout, cwd=project)
    assert harness.snapshot(project).items() <= harness.snapshot(tmp_path / "copy").items()
    assert harness.migrate("op", "scale", "--check", "-C", project).returncode == 0


def test_the_config_names_a_project_below_and_a_copy(project):
    config = '[tool.migrate]\nproject = "project"\nout = "ported"\ntarget = "2.12"\n'
    (project.parent / "pyproject.toml").write_text(config)
    before = harness.snapshot(project)
    done = harness.migrate("op", "scale", "--format", "json", cwd=project.parent)
    assert "2.12" in json.dumps(json.loads(done.stdout)["floors"])
    assert harness.snapshot(project) == before
    assert "0x020c" in (project.parent / "ported/csrc/scale.cpp").read_text()


@pytest.mark.parametrize(("body", "code"), [(BLOCKER, 1), ("int n = ;", 2)])
def test_exit_codes(tmp_path, body, code):
    root = harness.make_project(tmp_path, {"a.cpp": op("a", body)})
    done = harness.migrate("op", "a", "-C", root)
    assert done.returncode == code
    assert "a.cpp:5" in done.stdout


def test_flags_after_the_dashes_reach_the_parser(tmp_path):
    root = harness.make_project(tmp_path, {"a.cpp": op("a", "int n = WIDTH;")})
    assert harness.migrate("op", "a", "-C", root, "--", "-D", "WIDTH=4", "-O3").returncode == 0


@pytest.mark.parametrize("relapse", ["x.contiguous();", "at::zeros({1});"])
def test_scan_check_fails_only_when_legacy_api_comes_back(project, relapse):
    harness.make_project(project, {"csrc/old.cpp": op("old", BLOCKER)})
    harness.port(project, "scale")
    assert harness.migrate("scan", "--check", "-C", project).returncode == 0
    source = project / "csrc/scale.cpp"
    source.write_text(source.read_text().replace("  return", f"  {relapse}\n  return"))
    done = harness.migrate("scan", "--check", "-C", project)
    assert (done.returncode, done.stdout.startswith("csrc/scale.cpp:")) == (1, True)


def test_rules_explain_and_doctor():
    assert "torch-check" in harness.migrate("rules").stdout
    assert "STD_TORCH_CHECK" in harness.migrate("explain", "torch-check").stdout
    assert harness.migrate("explain", "torch-chek").returncode == 2
    doctor = harness.migrate("doctor", "-C", REPOSITORY)
    assert (doctor.returncode, str(harness.TORCH) in doctor.stdout) == (0, True)


def test_changed_lines_follow_the_projects_style_and_the_others_stay(project):
    crooked = "int   untouched ( ) {return 1;}\n"
    files = {".clang-format": "ColumnLimit: 50\n", "csrc/scale.cpp": op("scale") + crooked}
    harness.port_cleanly(harness.make_project(project, files))
    text = (project / "csrc/scale.cpp").read_text()
    assert text.endswith(crooked)
    assert max(len(line) for line in text.splitlines() if "stable::Tensor" in line) <= 50


def test_cuda_ports_alike_without_a_toolkit(tmp_path):
    found, without = (harness.make_project(tmp_path / name, {"k.cu": CUDA}) for name in "12")
    harness.port_cleanly(found)
    done = harness.migrate("all", "-C", without, env={"CUDA_HOME": str(tmp_path / "none")})
    assert done.returncode == 0, done.stdout
    assert harness.snapshot(without) == harness.snapshot(found)


def test_the_wheel_holds_all_that_a_port_needs(project, tmp_path):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    harness.run([*install, "--no-index", "--no-compile", "--target", site, REPOSITORY])
    for package, source in (("migrator", "migrator"), ("migrator_rules", "rules/migrator_rules")):
        shipped, own = (
            {path for path in harness.snapshot(folder) if "__pycache__" not in path}
            for folder in (site / package, REPOSITORY / source)
        )
        assert shipped == own
    environment = {**os.environ, "PYTHONPATH": str(site)}
    harness.run([site / "bin/migrate", "op", "scale"], cwd=project, env=environment)
    harness.compile_stable(project)


def test_on_windows_it_says_to_use_wsl_before_it_imports_what_windows_lacks():
    code = "import sys; sys.modules['fcntl'] = None; from migrator.cli import main; "
    code += "sys.platform = 'win32'; sys.exit(main(['scan']))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "WSL" in done.stderr


def test_the_pre_commit_hook_sees_every_kind_of_code_file():
    pattern = re.search(r"files: (.*)", (REPOSITORY / ".pre-commit-hooks.yaml").read_text())[1]
    assert [x for x in (*LANGUAGES, *HEADERS) if not re.search(pattern, f"a{x}")] == []
