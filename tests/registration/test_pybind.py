"""A ported pybind11 project, installed from its wheel, as its Python sees it."""

import array
import copy
import importlib
import inspect
import pickle
import re
import shutil
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from migrator.core.request import Request
from migrator.model.project import Project
from tests import harness
from tests.registration.projects import python, writable_copy

FIXTURE = Path(__file__).parent / "fixtures/module"
pytestmark = pytest.mark.xdist_group("pybind")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = writable_copy(FIXTURE, tmp_path_factory.mktemp("pybind") / "project")
    harness.port_cleanly(root)
    return root


@pytest.fixture(scope="module")
def wheel(project):
    options = ["--no-build-isolation", "--no-deps", "--no-index", "--wheel-dir", project.parent]
    python("-m", "pip", "wheel", *options, ".", cwd=project)
    return next(project.parent.glob("*.whl"))


@pytest.fixture(scope="module")
def bound(wheel):
    site = wheel.parent / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    sys.path.insert(0, str(site))
    yield importlib.import_module("bound")
    sys.path.remove(str(site))


def test_the_wheel_serves_every_python(wheel, bound):
    assert "-abi3-" in wheel.name
    assert harness.unstable_symbols(bound._C.__file__) == []


def test_keywords_defaults_and_docstrings(bound):
    assert str(inspect.signature(bound.describe)) == (
        '(text: str = "it\'s", ratio: float = 0.001, '
        "sizes: collections.abc.Sequence[int] = [1, 2, 3], x: torch.Tensor | None = None, *, "
        "flag: bool = False, dtype: torch.dtype = torch.float16) -> str"
    )
    assert inspect.getdoc(bound.describe) == 'Says "what" it got.\n\nIn a \\ line.'
    assert bound.describe() == "it's 0.001000 3 001"
    given = bound.describe("é", 0.25, (7,), x=torch.ones(1), flag=True, dtype=torch.int32)
    assert given == "é 0.250000 1 110"


def test_constants(bound):
    assert (bound._C.__doc__, bound.EPSILON, bound.LIMIT) == ("Café module", -0.5, 42)
    assert (repr(bound._C.WRAPPED), repr(bound._C.HALF)) == ("42", "0.5")


def test_a_tuple_of_numbers_is_taken_from_any_sequence_of_its_length(bound):
    assert bound._C.window((10, 2, 3), [0.5, 1]) == 3.0
    with pytest.raises(TypeError, match="wrong length"):
        bound._C.window((10, 2), (0.5, 1))


def test_return_types(bound):
    x = torch.ones(1)
    assert bound.narrow(200, 3) == (200, 1.5)
    assert isinstance(bound.alone(x), tuple)
    assert bound.alone(x)[0] is x
    assert bound.with_gap(x) == [x, None]


@pytest.mark.parametrize("arguments", [(256, 1), (1, -1), (1, 2**64), (1.5, 1), ("1", 1), (1,)])
def test_a_wrong_argument_is_a_type_error(bound, arguments):
    with pytest.raises(TypeError):
        bound.narrow(*arguments)


def test_lambdas_overloads_and_functions_bound_in_another_file(bound):
    assert bound.plus_one(torch.ones(1), 0).item() == 2
    assert (bound.second(1, 2), bound.from_part()) == (2, "part")


def test_a_function_that_the_build_left_out_is_absent(bound):
    assert not hasattr(bound._C, "extra")


def test_a_top_level_module_may_reuse_a_name(bound):
    assert importlib.import_module("bound_top").narrow(1) == 2


def test_a_missing_library_is_an_import_error(project):
    code = "try:\n import bound\nexcept ImportError as error:\n print(error.name)"
    assert python("-c", code, cwd=project).strip() == "bound._C"


def test_ops_keep_their_names(project):
    before, after = ({op.name for op in Project(Request(r, ())).ops} for r in (FIXTURE, project))
    assert after == before | {f"bound__C::{name}_2" for name in ("both", "fold", "shift")}


def test_none_is_no_tensor(bound):
    with pytest.raises(TypeError):
        bound.with_gap(None)


def test_a_standard_exception_keeps_its_type(bound):
    with pytest.raises(IndexError):
        bound.checked(1)


def test_a_function_acts_as_a_builtin(bound):
    class Holder:
        mix = bound.mix

    assert Holder().mix(0) == 2**64 - 1
    for function in (bound.mix, bound.shift, bound.debug.fold):
        assert copy.deepcopy(function) is pickle.loads(pickle.dumps(function)) is function


def test_no_torch_function_sees_a_call(bound):
    class Refusing(torch.Tensor):
        @classmethod
        def __torch_function__(cls, *arguments, **keywords):
            raise AssertionError("pybind11 did not call this")

    x = torch.ones(2).as_subclass(Refusing)
    for result in (bound._C.raw_copy(x), bound.both(x)[0], bound.plus_one(x, 0)):
        assert type(result) is torch.Tensor


def test_a_trace_records_a_raw_kernel_as_its_op(bound):
    traced = make_fx(lambda x: bound._C.raw_copy(x), tracing_mode="fake")(torch.ones(2))
    assert traced(torch.arange(2.0)).tolist() == [0, 1]
    with pytest.raises(TypeError):
        bound._C.raw_copy("text")


def test_only_a_guard_releases_the_gil(bound):
    def answer(flags):
        while not flags[0]:
            pass
        flags[1] = 1

    # With the GIL no answer can come, so that call need not wait long.
    calls = [(bound._C.waits_with_gil, 20, False), (bound._C.waits_without_gil, 60_000, True)]
    for wait, milliseconds, is_answered in calls:
        flags = array.array("i", [0, 0])
        with ThreadPoolExecutor(1) as thread:
            thread.submit(answer, flags)
            assert wait(torch.frombuffer(flags, dtype=torch.int32), milliseconds) is is_answered


def test_types_that_a_schema_lacks(bound):
    x, y = torch.ones(2, 3, dtype=torch.bfloat16), torch.ones(1)
    assert bound.mix(2**64 - 2) == 1
    assert bound.shape(x) == (2, 3)
    assert (bound.echo(None), bound.echo("a")) == (None, "a")
    assert bound.facts(x) == (torch.bfloat16, torch.device("cpu"), 1)
    assert repr(bound.negated([True, False])) == "[False, True]"
    assert bound.swapped(None) is None
    assert list(map(id, bound.swapped((x, y)))) == [id(y), id(x)]
    assert bound.pairs(y) == [(y, y)]
    numbers = [2**53 + 1, -(2**62) - 3, 2.0, 0.1]
    assert [repr(bound.minus(n)) for n in numbers] == [repr(-n) for n in numbers]


def test_enums(bound):
    x = torch.tensor([1, 2, 4])
    assert (bound.fold(x).item(), bound.fold(x, bound.Fold.Sum).item()) == (4, 7)
    assert bound.levels(None) == [bound.Low, bound.Level.High] == [1, 5]
    assert (int(bound.Fold.Max), str(bound.Fold.Max), f"{bound.High}") == (
        1,
        "Fold.Max",
        "Level.High",
    )
    assert bound.Fold.Max != 1
    with pytest.raises(TypeError):
        bound.fold(x, 1)


def test_overloads_are_tried_in_order(bound):
    x = torch.tensor([1, 2])
    assert (bound.shift(x, x).tolist(), bound.shift(x, 0).tolist()) == ([2, 4], [2, 1])
    assert len(bound.both(x=x)) == len(bound.both(input=x)) == 2
    with pytest.raises(TypeError, match="no overload"):
        bound.shift(x, "far")


def test_submodules(bound):
    debug = importlib.import_module("bound._C.debug")
    assert (debug.__doc__, debug.LEVEL, debug.deep.depth()) == ("For tests.", 3, 2)
    assert debug.fold(torch.ones(1, 1)) == 2


def test_vmap_trace_and_export_see_the_aten_calls(bound):
    class Model(torch.nn.Module):
        def forward(self, x):
            return bound.both(x)[0]

    x = torch.rand(2, 3)
    assert torch.equal(torch.vmap(bound.both)(x)[1], x.cos())
    for graph in (torch.jit.trace(Model(), x).graph, torch.export.export(Model(), (x,)).graph):
        assert "sin" in str(graph)
        assert "bound__C" not in str(graph)


def test_compile_breaks_the_graph_at_a_call(bound):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph.code)
        return graph

    compiled = torch.compile(lambda x: bound.shift(x + 1, 0) * 2, backend=backend)
    assert compiled(torch.tensor([1, 2])).tolist() == [6, 4]
    assert len(graphs) == 2
    assert not any("flip" in code or "bound" in code for code in graphs)


def test_a_vendored_copy_works_alone_and_beside_the_installed_one(bound, tmp_path):
    package = Path(bound.__file__).parent
    shutil.copytree(package, tmp_path / "vendor/bound")
    code = f"""
import sys, torch
import vendor.bound as vendored
assert vendored.second(1, 2) == 2
assert "bound" not in sys.modules and "torch._dynamo" not in sys.modules
sys.path.append({str(package.parent)!r})
import bound
assert bound.second(1, 3) == 3
del sys.modules["bound._C"]
import bound._C
print(bound._C.second(1, 4), torch.ops.bound__C_2.second(1, 5))
"""
    assert python("-c", code, cwd=tmp_path).split() == ["4", "5"]


def test_two_cmake_projects_with_the_same_names_load_into_one_process(tmp_path):
    for number, name in enumerate(("one", "two")):
        files = {
            "CMakeLists.txt": "project(p CXX)\nadd_library(_C MODULE module.cpp)\n",
            "module.cpp": f"""
                #include <torch/extension.h>
                PYBIND11_MODULE(_C, m) {{ m.def("which", [] {{ return {number}; }}); }}
            """,
        }
        root = harness.make_project(tmp_path / name, files)
        harness.port_cleanly(root)
        harness.link(harness.compile_stable(root), root / "_C.so")
    code = "import torch, one._C, two._C; print(one._C.which(), two._C.which())"
    assert python("-c", code, cwd=tmp_path).split() == ["0", "1"]


def test_a_module_without_a_build_script_loads_just_in_time_under_two_names(tmp_path):
    source = """
        #include <torch/extension.h>
        static float halved(float value) { return value / 2; }
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
          m.def("halved", &halved, "Halves it.", py::arg("value") = 3);
        }
    """
    harness.port_cleanly(harness.make_project(tmp_path, {"jit.cpp": source}))
    assert not list(tmp_path.glob("*.py"))
    code = "from torch.utils.cpp_extension import load\n"
    code += "modules = [load(name, ['jit.cpp'], build_directory='.') for name in 'ab']\n"
    code += "print(*(module.halved() for module in modules))"
    assert python("-c", code, cwd=tmp_path).split()[-2:] == ["1.5", "1.5"]


@pytest.mark.parametrize("packages", ["", 'packages=["pkg"], '], ids=["embedded", "shipped"])
def test_a_module_that_each_build_takes_from_another_source(tmp_path, packages):
    def source(bound):
        return (
            f"#include <torch/extension.h>\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{{bound}}}\n"
        )

    files = {
        "fast.cpp": source('m.def("kind", [] { return 1; }); m.def("tuned", [] { return true; });'),
        "plain.cpp": source('m.def("kind", [] { return 2; });'),
        "pkg/__init__.py": "import torch\n",
        "setup.py": f"""
            import os
            from setuptools import setup
            from torch.utils.cpp_extension import BuildExtension, CppExtension
            if "FAST" in os.environ:
                module = CppExtension("pkg._C", ["fast.cpp"])
            else:
                module = CppExtension("pkg._C", ["plain.cpp"])
            setup({packages}ext_modules=[module], cmdclass={{"build_ext": BuildExtension}})
        """,
    }
    harness.port_cleanly(harness.make_project(tmp_path, files))
    python("setup.py", "build_ext", "--inplace", cwd=tmp_path)
    code = "from pkg import _C; print(_C.kind(), hasattr(_C, 'tuned'))"
    assert python("-c", code, cwd=tmp_path).split() == ["2", "False"]


def test_a_port_that_an_earlier_release_began_keeps_its_file_and_namespace(tmp_path):
    bindings = "import torch\n\n_ops = torch.ops.pkg__C\n"
    files = {
        "done.cpp": "int ported_before;\n",
        "rest.cpp": """
            #include <torch/extension.h>
            PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("kind", [] { return 2; }); }
        """,
        "pkg/__init__.py": "",
        "pkg/_C_bindings.py": bindings,
        "setup.py": """
            import os
            from setuptools import setup
            from torch.utils.cpp_extension import CppExtension
            source = "done.cpp" if os.environ["FAST"] else "rest.cpp"
            setup(packages=["pkg"], ext_modules=[CppExtension("pkg._C", [source])])
        """,
    }
    harness.port_cleanly(harness.make_project(tmp_path, files))
    assert (tmp_path / "pkg/_C_bindings.py").read_text() == bindings
    ported = (tmp_path / "rest.cpp").read_text()
    assert "STABLE_OP_MODULE(TORCH_EXTENSION_NAME, pkg__C, m)" in ported
    assert 'STABLE_OP_MODULE_FILE("pkg._C_bindings_2")' in ported


def test_long_python_is_cut_to_fit_msvc(tmp_path):
    lines = "".join(f'm.def("f{n}", &f, "{"words " * 100}");\n' for n in range(30))
    source = f"#include <torch/extension.h>\nvoid f();\nPYBIND11_MODULE(jit, m) {{\n{lines}}}\n"
    harness.port_cleanly(harness.make_project(tmp_path, {"jit.cpp": source}))
    pieces = re.findall(r'(?s)R"python\((.*?)\)python"', (tmp_path / "jit.cpp").read_text())
    assert len(pieces) == 2
    assert max(map(len, pieces)) < 16380
    assert "def f29(" in "".join(pieces)
