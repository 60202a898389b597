"""Porting op by op in any order, and then `all`, leaves the tree that `all` leaves at once."""

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from migrator.api import SupportHeader, Workspace
from migrator.engine.compose.helper_files import helper_files
from tests.build_files.ports import LEGACY, PIN_2_11, STABLE, port_build
from tests.write.trees import contents

OPS = {
    "blur": ["src/blur.cpp", "src/cuda/blur.cu"],
    "pool": ["src/pool.cpp", "src/cuda/pool.cu", "src/mps/pool.mm"],
    "warp": ["src/warp.cpp"],
}
SOURCES = {path: LEGACY for paths in OPS.values() for path in paths}
SOURCES |= dict.fromkeys(["src/zoom.cpp", "src/crop.cpp", "src/cuda/crop.cu"], STABLE)
PIN = f'define_macros=[("TORCH_TARGET_VERSION", "{PIN_2_11}")]'
HEAD = 'from glob import glob\n\nevery = glob("src/**/*.*", recursive=True)\n'
SETUPS = [
    HEAD + 'setup(ext_modules=[CppExtension("_C", every)], install_requires=["torch>=2"])\n',
    HEAD
    + f"""\
STABLE = [
    "src/zoom.cpp",
    "src/crop.cpp",
    "src/cuda/crop.cu",
]
old = CppExtension("_C", [x for x in every if x not in STABLE])
new = CppExtension("_C_new", [x for x in every if x in STABLE], {PIN})
setup(ext_modules=[old, new])
""",
]
CMAKES = [
    "",
    "file(GLOB_RECURSE EVERY src/*)\nadd_library(demo ${EVERY})\n",
    f"""\
file(GLOB_RECURSE EVERY src/*)
set(STABLE_SOURCES src/zoom.cpp src/crop.cpp src/cuda/crop.cu)
set_source_files_properties(${{STABLE_SOURCES}} PROPERTIES
  COMPILE_DEFINITIONS TORCH_TARGET_VERSION={PIN_2_11})
add_library(demo ${{EVERY}})
""",
]
HELPERS = sorted(helper_files())
OVERLOADS = [name for name in HELPERS if "." in name]
HELPER = st.sampled_from(HELPERS) | st.sampled_from(OVERLOADS)


@settings(max_examples=25, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    st.sampled_from(SETUPS), st.sampled_from(CMAKES), st.permutations(list(SOURCES)[:6]), st.data()
)
def test_the_build_files(tmp_path_factory, setup, cmake, order, data):
    at_once, stepwise = (tmp_path_factory.mktemp("project") for _ in range(2))
    files = SOURCES | {"setup.py": setup, "CMakeLists.txt": cmake}
    port_build(at_once, files)
    for path in order[: data.draw(st.integers(1, len(order)))]:
        port_build(stepwise, files, [path])
        files = {}
    port_build(stepwise, {})
    assert contents(stepwise) == contents(at_once)


def headers_after(root, runs):
    workspace, support = Workspace(root), SupportHeader("compat.h", "stable_compat")
    for helpers in runs:
        support.provide(workspace, {"a.cu": helpers})
        yield {path: workspace.read(path) for path in workspace.edited}


@settings(max_examples=15, deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.lists(st.lists(HELPER, min_size=1, max_size=4), min_size=2, max_size=3))
def test_the_support_headers_and_no_helper_moves(tmp_path_factory, runs):
    root = tmp_path_factory.mktemp("project")
    first, *_, last = headers_after(root, runs)
    assert [last] == list(headers_after(root, [[name for run in runs for name in run]]))
    for path, text in first.items():
        later = iter(last[path].partition("HIDDEN_NAMESPACE_BEGIN(")[2].splitlines())
        assert all(
            line in later for line in text.partition("HIDDEN_NAMESPACE_BEGIN(")[2].splitlines()
        )
