"""Each operation on each kind of build file, judged by running the edited script."""

import json
import shutil
import sys
import tomllib
from contextlib import chdir
from pathlib import Path
from textwrap import dedent

import pytest
from setuptools import Extension, find_packages

from migrator.api import CannotPort, Workspace
from migrator.api.build import (
    AddLibrary,
    AddSource,
    DefineMacro,
    MoveSource,
    RemoveSource,
    Require,
    ShipFile,
)
from migrator.core.request import Request
from migrator.model.project import Project
from migrator.output.write import apply
from tests.harness import make_project, run

needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
SOURCES = dict.fromkeys(["src/a.cpp", "src/b.cpp", "src/cuda/k.cu", "other/z.cpp"], "")
HEAD = "import os\nfrom glob import glob\nfrom pathlib import Path\n\n"
OTHER = 'CppExtension("other", ["other/z.cpp"])'
SETUPS = {
    "lists": f"""\
        sources = ["src/a.cpp", "src/b.cpp"]
        if CUDA:
            sources.append("src/cuda/k.cu")
        setup(ext_modules=[CppExtension("main", sources, define_macros=[("A", 1)]), {OTHER}])
    """,
    "globs": f"""\
        modules = [{OTHER}]
        sources = glob("src/*.cpp") + (glob("src/cuda/*.cu") if CUDA else [])
        macros = [("A", 1)]
        modules.append(CppExtension(name="main", sources=sources, define_macros=macros))
        setup(ext_modules=modules)
    """,
    "patterns": f"""\
        sources = [f"src/{{name}}.cpp" for name in ("a", "b")]
        sources += glob("src/cuda/?.cu") if CUDA else []
        setup(ext_modules=[CppExtension("main", sources, define_macros=[("A", 1)]), {OTHER}])
    """,
    "function": f"""\
        def extension():
            here = Path.cwd()
            sources = [here / "src" / "a.cpp", here / "src" / "b.cpp"]
            if CUDA:
                sources += [os.path.join("src", "cuda", "k.cu")]
            options = dict(define_macros=[("A", 1)])
            return CppExtension(
                "main",
                [str(path) for path in sources],
                **options,
            )

        setup(ext_modules=[extension(), {OTHER}])
    """,
}
CMAKES = {
    "cmake-lists": """\
        add_library(main SHARED
          src/a.cpp  # first
          src/b.cpp)
        if(CUDA)
          target_sources(main PRIVATE src/cuda/k.cu)
        endif()
    """,
    "cmake-globs": """\
        file(GLOB SOURCES src/*.cpp)
        if(CUDA)
          file(GLOB KERNELS src/cuda/*.cu)
          list(APPEND SOURCES ${KERNELS})
        endif()
        add_library(main SHARED ${SOURCES})
    """,
}
CMAKE_TAIL = """\
target_compile_definitions(main PRIVATE A=1)
add_library(other SHARED other/z.cpp)
install(TARGETS main LIBRARY DESTINATION pkg)
"""
# Runs a CMakeLists.txt in script mode, with commands that print what they are given.
CMAKE_RECORDER = """\
foreach(command add_library target_sources target_compile_definitions install)
  function(${command})
    message(STATUS "${CMAKE_CURRENT_FUNCTION};${ARGV}")
  endfunction()
endforeach()
include(CMakeLists.txt)
"""
KINDS = [*SETUPS, *(pytest.param(kind, marks=needs_cmake) for kind in CMAKES)]


def project_of(root, kind):
    if kind in SETUPS:
        return make_project(root, SOURCES | {"setup.py": HEAD + dedent(SETUPS[kind])})
    return make_project(root, SOURCES | {"CMakeLists.txt": dedent(CMAKES[kind]) + CMAKE_TAIL})


def edit(root, *operations, new=(), deleted=()):
    """Each operation is a function of the build and its libraries by name."""
    project = Project(Request(root))
    workspace = project.workspace.fork()
    for path in new:
        workspace.write(path, "")
    for path in deleted:
        workspace.remove(path)
    for operation in operations:
        operation(project.build, {x.name: x for x in project.build.libraries}).apply(workspace)
    apply(root, workspace.changes())


def setup_arguments(root, **names):
    found = {}
    names |= {"setup": found.update, "CppExtension": Extension}
    with chdir(root):
        exec((root / "setup.py").read_text(), {"find_packages": find_packages} | names)
    return found


def built(root, cuda=True):
    """Each library's source names and macros, as Python or CMake works them out."""
    if (root / "setup.py").exists():
        return {
            x.name: ({Path(s).name for s in x.sources}, {f"{k}={v}" for k, v in x.define_macros})
            for x in setup_arguments(root, CUDA=cuda)["ext_modules"]
        }
    (root / "record.cmake").write_text(CMAKE_RECORDER)
    found = {}
    for line in run(["cmake", f"-DCUDA={int(cuda)}", "-P", "record.cmake"], cwd=root).splitlines():
        command, target, _, *words = line.removeprefix("-- ").split(";")
        if command != "install":
            part = found.setdefault(target, (set(), set()))[command.endswith("definitions")]
            part.update(Path(word).name for word in words)
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_a_split_off_library_takes_new_files_under_their_conditions(tmp_path, kind):
    new = {"src/a_old.cpp": "src/a.cpp", "src/cuda/k_old.cu": "src/cuda/k.cu"}
    edit(
        project_of(tmp_path, kind),
        *(lambda build, _, pair=pair: AddSource(build, *pair) for pair in new.items()),
        lambda build, named: AddLibrary(build, "legacy", named["main"], tuple(new)),
        new=new,
    )
    assert built(tmp_path) == {
        "main": ({"a.cpp", "b.cpp", "k.cu"}, {"A=1"}),
        "legacy": ({"a_old.cpp", "k_old.cu"}, {"A=1"}),
        "other": ({"z.cpp"}, set()),
    }
    assert built(tmp_path, cuda=False)["legacy"][0] == {"a_old.cpp"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_source_moves(tmp_path, kind):
    root = project_of(tmp_path, kind)
    edit(root, lambda build, named: MoveSource(build, "src/b.cpp", named["other"]))
    assert [built(root)[x][0] for x in ("main", "other")] == [{"a.cpp", "k.cu"}, {"b.cpp", "z.cpp"}]


@pytest.mark.parametrize("kind", KINDS)
def test_a_kernel_does_not_move_to_where_it_would_always_be_built(tmp_path, kind):
    project = Project(Request(project_of(tmp_path, kind)))
    other = project.build.extension_of("other/z.cpp")
    obstacle = MoveSource(project.build, "src/cuda/k.cu", other).obstacle(project.workspace)
    assert "when src/cuda/k.cu is to be built" in obstacle.why
    assert project.workspace.edited == []


def test_a_deleted_file_that_the_script_would_still_name_is_filtered_out(tmp_path):
    root = project_of(tmp_path, "patterns")
    edit(root, lambda build, _: RemoveSource(build, "src/a.cpp"), deleted=["src/a.cpp"])
    assert built(root)["main"][0] == {"b.cpp", "k.cu"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("deleted", [(), ("src/b.cpp", "src/cuda/k.cu")])
def test_sources_leave_the_build(tmp_path, kind, deleted):
    edit(
        project_of(tmp_path, kind),
        lambda build, _: RemoveSource(build, "src/b.cpp"),
        lambda build, _: RemoveSource(build, "src/cuda/k.cu"),
        deleted=deleted,
    )
    assert built(tmp_path)["main"][0] == {"a.cpp"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_library_keeps_its_last_source(tmp_path, kind):
    with pytest.raises(CannotPort, match="other would be left with no source"):
        edit(project_of(tmp_path, kind), lambda build, _: RemoveSource(build, "other/z.cpp"))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("comment", ["", "Why."])
def test_a_macro_reaches_one_library_once(tmp_path, kind, comment):
    root = project_of(tmp_path, kind)
    for _ in range(2):
        edit(root, lambda build, named: DefineMacro(build, (named["main"],), "B", "2", comment))
    assert [built(root)[x][1] for x in ("main", "other")] == [{"A=1", "B=2"}, set()]
    script = (root / ("setup.py" if kind in SETUPS else "CMakeLists.txt")).read_text()
    assert (script.count("2"), script.count("# Why.")) == (1, bool(comment))


@pytest.mark.parametrize(
    ("name", "value", "reason"), [("B", "2", "would also reach b"), ("A", "2", "built with A=1")]
)
def test_a_macro_that_would_change_more_is_refused(tmp_path, name, value, reason):
    call = 'CppExtension(x, [f"src/{x}.cpp"], define_macros=[("A", 1)])'
    make_project(
        tmp_path, SOURCES | {"setup.py": f'setup(ext_modules=[{call} for x in "a b".split()])'}
    )
    with pytest.raises(CannotPort, match=reason):
        edit(tmp_path, lambda build, named: DefineMacro(build, (named["a"],), name, value))


PROJECT = '[project]\nname = "demo"\nversion = "1"\n'


@pytest.mark.parametrize(
    ("arguments", "settings", "path", "needs_edit"),
    [
        ("packages=find_packages() + list({})", {}, "pkg/new.py", False),
        ('packages=["pkg"]', {}, "new.py", True),
        ('packages=["demo"], package_dir={"demo": "pkg"}', {}, "pkg/new.py", False),
        ("", {}, "new.py", True),
        ("", {"pyproject.toml": PROJECT}, "pkg/new.py", False),
        (
            "",
            {"pyproject.toml": PROJECT + '[tool.setuptools]\npackages = ["pkg"]\n'},
            "new.py",
            True,
        ),
        ("", {"setup.cfg": "[options]\npackages = find:\n"}, "pkg/new.py", False),
    ],
)
def test_python_is_installed(tmp_path, arguments, settings, path, needs_edit):
    script = "from setuptools import Extension, find_packages, setup\n"
    script += f'setup(name="demo", ext_modules=[Extension("main", ["pkg/a.cpp"])], {arguments})\n'
    files = {"setup.py": script, "pkg/a.cpp": "", "pkg/__init__.py": "", path: ""} | settings
    edit(make_project(tmp_path, files), lambda build, named: ShipFile(build, named["main"], path))
    assert any((tmp_path / name).read_text() != text for name, text in files.items()) == needs_edit
    run([sys.executable, "setup.py", "-q", "build_py", "-d", "out"], cwd=tmp_path)
    assert list((tmp_path / "out").rglob("new.py"))


def test_python_in_a_package_that_is_not_installed_is_refused(tmp_path):
    script = 'from setuptools import find_packages\nsetup(packages=find_packages(exclude=["pk*"]), '
    script += 'ext_modules=[CppExtension("main", ["a.cpp"])])'
    make_project(tmp_path, {"setup.py": script, "a.cpp": "", "pkg/__init__.py": ""})
    with pytest.raises(CannotPort, match=r"not known to install pkg/__init__\.py"):
        edit(tmp_path, lambda build, named: ShipFile(build, named["main"], "pkg/new.py"))


def test_scikit_build_installs_its_package_by_itself(tmp_path):
    backend = '[build-system]\nbuild-backend = "scikit_build_core.build"\n'
    root = make_project(project_of(tmp_path, "cmake-lists"), {"pyproject.toml": PROJECT + backend})
    edit(root, lambda build, named: ShipFile(build, named["pkg.main"], "demo/new.py"))
    assert "new.py" not in (root / "CMakeLists.txt").read_text()


def test_a_scikit_build_module_is_named_by_its_destination(tmp_path):
    backend = '[build-system]\nbuild-backend = "scikit_build_core.build"\n'
    files = {"pyproject.toml": PROJECT.replace("demo", "pkg") + backend, "src/pkg/__init__.py": ""}
    root = make_project(project_of(tmp_path, "cmake-lists"), files)
    edit(root, lambda build, named: AddLibrary(build, "pkg.old", named["pkg.main"], ("src/b.cpp",)))
    library = Project(Request(root)).build.extension_of("src/b.cpp")
    assert (library.name, library.directory) == ("pkg.old", "src/pkg")


@needs_cmake
def test_cmake_puts_python_beside_the_library(tmp_path):
    head = "cmake_minimum_required(VERSION 3.18)\nproject(demo CXX)\n"
    script = head + dedent(CMAKES["cmake-lists"]) + CMAKE_TAIL
    make_project(tmp_path, SOURCES | {"CMakeLists.txt": script, "my py/new.py": ""})
    edit(tmp_path, lambda build, named: ShipFile(build, named["main"], "my py/new.py"))
    for step in (["-B", "out"], ["--build", "out"], ["--install", "out", "--prefix", "site"]):
        run(["cmake", *step], cwd=tmp_path)
    assert (tmp_path / "out/new.py").exists()
    assert (tmp_path / "site/pkg/new.py").exists()


DARWIN = 'sys_platform == "darwin"'
MAC = f"torch>=2.14; {DARWIN}"
CALL = 'setup(ext_modules=[CppExtension("main", ["a.cpp"], libraries=["torch"])], {})\n'


def require(root, files, **options):
    make_project(root, {"a.cpp": "", "setup.py": CALL.format("")} | files)
    for _ in range(2):
        edit(
            root,
            lambda build, _: Require(build, "", "torch", "2.11", **options),
            lambda build, _: Require(build, "", "torch", "2.14", DARWIN, **options),
        )


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (["numpy", "torch"], ["numpy", "torch>=2.11", MAC]),
        (["torch >= 1.8, <3", "torchvision"], ["torch >= 2.11, <3", MAC, "torchvision"]),
        (["Torch[x]!=2.12"], ["Torch[x]>=2.11,!=2.12", MAC]),
        (["torch==2.14.1"], ["torch==2.14.1"]),
        (["torch>2", f"torch>=2.3; {DARWIN}"], ["torch>=2.11", MAC]),
    ],
)
@pytest.mark.parametrize("place", ["setup.py", "pyproject.toml", "setup.cfg", "requirements.txt"])
def test_a_requirement_is_raised_where_it_is_stated(tmp_path, place, old, new):
    lines = "".join(f"    {text}\n" for text in old)
    files = {
        "setup.py": {"setup.py": CALL.format(f"install_requires={old}")},
        "pyproject.toml": {
            "pyproject.toml": f"{PROJECT}dependencies = {json.dumps(old)}  # kept\n"
        },
        "setup.cfg": {"setup.cfg": f"[options]\ninstall_requires =\n{lines}"},
        "requirements.txt": {
            "setup.py": CALL.format('install_requires=read("requirements.txt")'),
            "requirements.txt": dedent(lines),
        },
    }
    require(tmp_path, files[place])
    text = (tmp_path / place).read_text()
    if place == "setup.py":
        found = setup_arguments(tmp_path)
        assert (found["install_requires"], found["ext_modules"][0].libraries) == (new, ["torch"])
    elif place == "pyproject.toml":
        assert tomllib.loads(text)["project"]["dependencies"] == new
        assert "# kept" in text
    else:
        assert [line.strip() for line in text.splitlines()][-len(new) :] == new


def test_a_missing_requirement_is_added_on_request(tmp_path):
    with pytest.raises(CannotPort, match="states no requirement of torch"):
        require(tmp_path, {})
    require(tmp_path, {}, add=True)
    assert setup_arguments(tmp_path)["install_requires"] == ["torch>=2.11", MAC]


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (CALL.format('install_requires=["torch<2.5"]'), r"rules out 2\.11"),
        (
            'name = "torch"\nif PIN:\n    name += PIN\n' + CALL.format("install_requires=[name]"),
            "no ",
        ),
    ],
)
def test_a_requirement_that_cannot_be_raised_is_refused(tmp_path, script, reason):
    with pytest.raises(CannotPort, match=reason):
        require(tmp_path, {"setup.py": script})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("setup.py", CALL.format('python_requires=">={},!=3.14.1"')),
        ("pyproject.toml", PROJECT + 'requires-python = ">={}"\n'),
        ("setup.cfg", "[options]\npython_requires = >={}\n"),
    ],
)
def test_the_oldest_python_is_raised(tmp_path, name, text):
    make_project(tmp_path, {"a.cpp": "", "setup.py": CALL.format(""), name: text.format("3.8")})
    edit(tmp_path, lambda build, _: Require(build, "", "python", "3.10"))
    assert Workspace(tmp_path).read(name) == text.format("3.10")
