"""Per-op shader headers, and `migrate shaders consolidate`."""

import shutil
from pathlib import Path

import pytest
import torch

from migrator.core.request import Request
from migrator.engine.pipeline import plan
from tests import harness

pytestmark = pytest.mark.xdist_group("standin")

FIXTURE = Path(__file__).parent / "fixtures" / "shared"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "project")


@pytest.fixture(scope="module")
def all_at_once(tmp_path_factory):
    root = shutil.copytree(FIXTURE, tmp_path_factory.mktemp("shared") / "project")
    harness.port_cleanly(root, "twice", "thrice", "lane")
    return root


@pytest.fixture
def ported(all_at_once, tmp_path):
    return shutil.copytree(all_at_once, tmp_path / "ported")


def consolidate(root, *options):
    return harness.migrate("shaders", "consolidate", "-C", root, *options)


def test_an_op_takes_what_it_reaches_and_leaves_what_others_use(project):
    before = harness.snapshot(project)
    harness.port_cleanly(project, "twice", shader_dir="metal")
    own, shared = (
        (project / "metal/twice_metal_shader.h").read_text(),
        (project / "kernels.h").read_text(),
    )

    assert "// Both scalings use this.\ninline float times" in own
    assert "as_float" not in own and "thrice_float" not in own
    assert shared == before["kernels.h"].decode().replace(
        "ELEMENTWISE(twice_float, times(x[i], 2))\n", ""
    )
    assert (project / "lane_kernel.mm").read_bytes() == before["lane_kernel.mm"]


def test_one_by_one_in_any_order_is_the_same_as_all_at_once(project, all_at_once):
    for op in ("lane", "thrice", "twice"):
        assert not harness.port(project, op).blockers
    assert harness.snapshot(project) == harness.snapshot(all_at_once)


def test_a_kernel_stays_while_an_unported_op_may_name_it(project):
    source = project / "lane_kernel.mm"
    source.write_text(source.read_text().replace('"lane_"', '(x.dim() ? "lane_" : "twice_")'))
    harness.port(project, "twice")
    assert "twice_float" in (project / "kernels.h").read_text()
    harness.port(project, "lane", "thrice")
    assert "twice_float" in (project / "lane_metal_shader.h").read_text()
    assert not (project / "kernels.h").exists()


def test_a_folder_outside_the_project_gets_only_a_copy(project):
    outcome = plan(Request(project, ("twice",), jobs=1, shader_dir="../shaders"))
    after = {change.path: change.after for change in outcome.changes}
    assert after["../shaders/twice_metal_shader.h"] == after["twice_metal_shader.h"]
    assert b'#include "twice_metal_shader.h"' in after["twice_kernel.mm"]


def test_consolidation_names_the_unported_ops_and_writes_nothing(project):
    harness.port(project, "twice")
    before = harness.snapshot(project)
    done = consolidate(project)
    assert done.returncode == 1
    assert "shared::lane, shared::thrice" in done.stdout
    assert harness.snapshot(project) == before


def test_consolidated_ops_run_from_one_library(ported, standin):
    assert consolidate(ported, "--check").returncode == 1
    assert consolidate(ported).returncode == 0
    headers = {file.name for file in ported.glob("*.h")}
    assert {name for name in headers if "stable_compat" not in name} == {"mps_stable_kernels.h"}
    assert (ported / "mps_stable_kernels.h").read_text().count("inline float times") == 1
    assert consolidate(ported, "--check").returncode == 0

    ops = harness.load(harness.build_stable(ported), "shared")
    x = torch.arange(20.0).to("mps")
    assert ops.twice(x).tolist() == [2 * i for i in range(20)]
    assert ops.thrice(x).tolist() == [3 * i for i in range(20)]
    assert ops.lane(x).tolist() == [i % 8 for i in range(20)]
    assert sum("twice_float" in source for source in standin.compiled) == 1


def test_consolidation_takes_in_a_header_written_by_hand(ported):
    files = {
        "fill_metal_shader.h": """
            namespace hand {
            static const char* fill_source = R"(kernel void fill() {})";
            }""",
        "fill.mm": """
            #include "fill_metal_shader.h"
            const char* source() { return hand::fill_source; }""",
    }
    harness.make_project(ported, files)
    assert consolidate(ported).returncode == 0
    assert "kernel void fill() {}" in (ported / "mps_stable_kernels.h").read_text()
    harness.run(["g++", "-x", "c++", "-std=c++17", "-fsyntax-only", ported / "fill.mm"])


def test_consolidation_refuses_helpers_that_have_drifted_apart(ported):
    header = ported / "twice_metal_shader.h"
    header.write_text(header.read_text().replace("x * factor", "x * factor + 1"))
    before = harness.snapshot(ported)
    done = consolidate(ported)
    assert done.returncode == 2
    assert "`times`" in done.stderr
    assert harness.snapshot(ported) == before


BY_HAND = """
static id<MTLComputePipelineState> pipeline(id<MTLDevice> device, const std::string& name) {
  static std::map<std::string, id<MTLComputePipelineState>> cache;
  if (!cache.count(name)) {
    NSString* source = [NSString stringWithUTF8String:kSource];
    id<MTLLibrary> library = [device newLibraryWithSource:source options:nil error:nil];
    id<MTLFunction> function = [library newFunctionWithName:@(name.c_str())];
    cache[name] = [device newComputePipelineStateWithFunction:function error:nil];
  }
  return cache[name];
}

} // namespace shared::metal

#endif
"""


def test_a_header_that_builds_its_library_by_hand_is_split_too(project, tmp_path):
    header = project / "kernels.h"
    header.write_text(header.read_text().partition("static at::native")[0] + BY_HAND)
    together = shutil.copytree(project, tmp_path / "together")

    harness.port_cleanly(project, "twice")
    assert "newLibraryWithSource" in header.read_text()
    assert "thrice_float" not in (project / "twice_metal_shader.h").read_text()
    for op in ("lane", "thrice"):
        harness.port(project, op)
    harness.port(together, "twice", "thrice", "lane")
    assert harness.snapshot(project) == harness.snapshot(together)

    assert consolidate(project).returncode == 0
    assert not header.exists()
    assert harness.unstable_symbols(harness.compile_object(project / "lane_kernel.mm")) == []
