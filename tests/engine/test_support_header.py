import re

import pytest

from migrator.core.errors import MigrateError
from migrator.core.release import Release
from migrator.core.workspace import Workspace
from migrator.engine.compose.needs import TENSOR_H, UNDER_TENSOR_H
from migrator.engine.compose.support import SupportHeader
from migrator.engine.recheck.target import missing_in_target
from migrator.engine.registry import pack_files
from migrator.model.includes import includes_in
from tests import harness
from tests.engine.sources import op

FILES = {"a.cpp": op("a", "x.nbytes();"), "b.cpp": op("b", "x.is_mps();")}


def test_it_holds_only_what_is_used_whatever_the_order_of_the_runs(tmp_path):
    stepwise, at_once = (harness.make_project(tmp_path / name, FILES) for name in "12")
    harness.port(stepwise, "b")
    assert "nbytes" not in (stepwise / "stable_compat.h").read_text()
    harness.port(stepwise, "a")
    harness.port(at_once, "a", "b")
    assert harness.snapshot(stepwise) == harness.snapshot(at_once)


def test_a_later_run_keeps_a_persons_edits(tmp_path):
    header = harness.make_project(tmp_path, FILES) / "stable_compat.h"
    harness.port(tmp_path, "a")
    text = header.read_text().replace("#pragma once\n", "#pragma once\n#include <bitset>\n")
    header.write_text(
        "// Our licence.\n" + text.replace("inline size_t", "// Ours.\ninline size_t")
    )
    harness.port(tmp_path, "b")
    assert all(part in header.read_text() for part in ("licence", "<bitset>", "Ours.", "is_mps"))
    harness.compile_stable(tmp_path)


def test_its_names_give_way_to_the_projects(tmp_path):
    own = "namespace stable_compat { inline int nbytes(...) { return 7; } }\n"
    files = {"stable_compat.h": own, "a.cpp": op("a", "x.nbytes();", ["stable_compat.h"])}
    harness.port_cleanly(harness.make_project(tmp_path, files))
    assert (tmp_path / "stable_compat.h").read_text() == own
    assert "stable_compat_2::nbytes(x)" in (tmp_path / "a.cpp").read_text()
    harness.compile_stable(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    files = {**FILES, "stable_compat.h": "// migrate support header, format 99\n"}
    with pytest.raises(MigrateError, match="newer migrate"):
        harness.port(harness.make_project(tmp_path, files))


def test_all_helpers_compile_together_for_the_host_and_for_cuda(tmp_path):
    workspace = Workspace(tmp_path)
    names = [file.stem for file in pack_files("support/**/*.h")]
    SupportHeader("all.h", "stable_compat").add(workspace, names)
    pin = f"#define TORCH_TARGET_VERSION {Release(2, 11).pin}\n"
    files = {"all.h": workspace.read("all.h"), "host.cpp": f'{pin}#include "all.h"\n'}
    harness.compile_stable(harness.make_project(tmp_path, files))
    (tmp_path / "host.cpp").rename(tmp_path / "device.cu")
    harness.compile_stable(tmp_path, "-DUSE_CUDA")


def test_what_only_a_newer_torch_has_is_caught_without_the_older_headers():
    after = "#include <torch/headeronly/cuda/KernelUtils.h>\ntorch::stable::permute(x, dims);"
    assert len(missing_in_target("", after, Release(2, 11))) == 2
    assert missing_in_target("", after, Release(2, 14)) == []


def test_a_format_1_header_is_extended_in_place(tmp_path):
    workspace, support = Workspace(tmp_path), SupportHeader("stable_compat.h", "stable_compat")
    mine = "// helper: zebra\ninline int zebra() { return 1; }\n\n// helper: ant\nint ant();\n\n"
    old = "// migrate support header, format 1\n#pragma once\n#ifdef MINE\n#endif\n\n"
    old += f"HIDDEN_NAMESPACE_BEGIN(stable_compat)\n\n{mine}HIDDEN_NAMESPACE_END(stable_compat)\n"
    workspace.write(support.path, old)
    helpers = ["nbytes", "atomic_add", "mps_mutex"]
    assert support.provide(workspace, {"a.cu": helpers}) == {"a.cu": [support.path]}
    new = workspace.read(support.path)
    assert (workspace.edited, "format 1" in new, "#ifdef MINE\n#endif" in new) == (
        [support.path],
        1,
        1,
    )
    assert new.index("helper: zebra") < new.index("helper: ant")
    assert "// helper: mps_mutex\n#if defined(USE_MPS)" in new


def test_each_backend_has_a_header_and_the_mps_condition_is_stated_once(tmp_path):
    workspace, support = Workspace(tmp_path), SupportHeader("x/compat.h", "stable_compat")
    wanted = {"a.cpp": ["nbytes"], "a.cu": ["atomic_add"], "a.mm": ["mps_mutex", "mps_encode"]}
    headers = {"a.cpp": ["x/compat.h"], "a.cu": ["x/compat_gpu.h"], "a.mm": ["x/compat_mps.h"]}
    assert support.provide(workspace, wanted) == headers
    assert workspace.read("x/compat_mps.h").count("defined(USE_MPS)") == 1


def provided(workspace, *helpers):
    SupportHeader("compat.h", "stable_compat").provide(workspace, {"a.mm": helpers})
    return "".join(map(workspace.read, workspace.edited))


@pytest.mark.parametrize("version", [1, 2])
def test_a_later_run_adds_the_overload_that_it_needs_and_keeps_edits(tmp_path, version):
    workspace = Workspace(tmp_path)
    workspace.write("compat.h", f"// migrate support header, format {version}\n#pragma once\n")
    assert provided(workspace, "metal_type_name.dtype").count("string metal_type_name(") == 1
    for path in workspace.edited:
        workspace.write(path, workspace.read(path).replace('"bfloat"', '"ours"'))
    text = provided(workspace, "metal_type_name.optional")
    assert text.count("string metal_type_name(") == 2
    assert text.index('"ours"') < text.index("metal_type_name.optional")
    assert provided(workspace, "metal_type_name").count("string metal_type_name(") == 3


def test_a_helper_that_was_copied_whole_gains_no_overload(tmp_path):
    workspace = Workspace(tmp_path)
    whole = provided(workspace, "metal_type_name.dtype").replace("name.dtype", "name")
    workspace.write("compat_mps.h", whole)
    assert provided(workspace, "metal_type_name.tensor") == whole


ATOMIC = """\
#include <ATen/native/cuda/KernelUtils.cuh>
template <typename T> __global__ void add(T* x) {{ at::native::fastAtomicAdd(x, 0, 1, *x, true); }}
void run({0}* x) {{ add<<<1, 1>>>(x); }}
{1}
"""


@pytest.mark.parametrize(
    ("element", "more", "overloads"),
    [
        ("at::Half", "", ["real"]),
        ("float", "void more(int* x) { add<<<1, 1>>>(x); }", ["integer", "real"]),
        ("float", "#ifdef __CUDA_ARCH__\n#endif", ["complex", "integer", "real"]),
    ],
)
def test_only_the_overloads_in_use_are_copied(tmp_path, element, more, overloads):
    harness.port_cleanly(harness.make_project(tmp_path, {"a.cu": ATOMIC.format(element, more)}))
    text = (tmp_path / "stable_compat_gpu.h").read_text()
    assert sorted(re.findall(r"helper: fast_atomic_add\.(\w+)", text)) == overloads


def not_under_tensor_h(torch):
    """The headers that tensor.h is trusted to bring, and does not in that release."""
    reached = [TENSOR_H]
    for name in reached:
        if (file := torch / "include" / name).is_file():
            reached += {found for found, _ in includes_in(file.read_text())} - set(reached)
    return sorted(UNDER_TENSOR_H - set(reached))


def test_tensor_h_brings_the_headers_that_a_port_leaves_out():
    assert not_under_tensor_h(harness.TORCH) == []
