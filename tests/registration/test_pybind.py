"""A ported pybind11 project, installed from its wheel, as its Python sees it."""

import importlib
import inspect
import sys
import zipfile
from pathlib import Path

import pytest
import torch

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
        '(text="it\'s", ratio=0.001, sizes=[1, 2, 3], x=None, *, flag=False, dtype=torch.float16)'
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
    with pytest.raises(RuntimeError, match="expected 3 values, but got 2"):
        bound._C.window((10, 2), (0.5, 1))


def test_return_types(bound):
    x = torch.ones(1)
    assert bound.narrow(200, 3) == (200, 1.5)
    assert isinstance(bound.alone(x), tuple)
    assert bound.alone(x)[0] is x
    assert bound.with_gap(x) == [x, None]


@pytest.mark.parametrize("arguments", [(256, 1), (1, -1)])
def test_a_number_that_does_not_fit_is_refused(bound, arguments):
    with pytest.raises(RuntimeError, match="out of range"):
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
    assert before == after


def test_a_module_without_a_build_script_loads_just_in_time(tmp_path):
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
    code += "print(load('any_name', ['jit.cpp'], build_directory='.').halved())"
    assert python("-c", code, cwd=tmp_path).split()[-1] == "1.5"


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


@pytest.mark.parametrize("shared", ["a.cpp", "b.cpp"])
def test_a_module_that_two_extensions_share_is_refused(tmp_path, shared):
    source = "#include <torch/extension.h>\n"
    source += 'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("one", [] { return 1; }); }\n'
    setup = f"""
        import os
        from setuptools import setup
        from torch.utils.cpp_extension import CppExtension
        first = CppExtension("first", ["a.cpp" if os.environ["A"] else "b.cpp"])
        setup(ext_modules=[first, CppExtension("second", ["{shared}"])])
    """
    files = {"a.cpp": source, "b.cpp": source, "setup.py": setup}
    outcome = harness.port(harness.make_project(tmp_path, files))
    refused = [each.path for each in outcome.blockers if "share this module" in each.text]
    assert refused == [shared]
