"""Under `migrate all`, builds one wheel for every Python, once no Python API is left.

Code that keeps to Python's limited API is no obstacle. Where something else is, the
report names it, and the wheel stays as it was. A free-threaded Python has no limited API, and still
builds a wheel of its own. CMake modules get `USE_SABI`, and scikit-build-core `wheel.py-api`.

Before:

    bins = CppExtension("_C", ["bins.cpp"])
    setup(ext_modules=[bins])

After:

    LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")

    bins = CppExtension("_C", ["bins.cpp"], py_limited_api=LIMITED_API, ...)
    setup(
        ext_modules=[bins],
        options={"bdist_wheel": {"py_limited_api": "cp310"}} if LIMITED_API else {},
    )
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from migrator.api import (
    Finding,
    MigrateError,
    Operation,
    Phase,
    Port,
    change,
    lex,
    note,
    on_project,
)
from migrator.api.build import (
    OLDEST_PYTHON,
    Extension,
    LimitPythonApi,
    distribution_folder,
    is_kernel_builder,
    is_python,
)
from migrator_rules.build.state import build_now, compiled_sources, place_of, propose

_BINDINGS = re.compile(r"(pybind11|nanobind|numpy|boost/python|torch/(python|extension)\.h)")
_PYTHON_API = re.compile(r"_?Py([A-Z]\w*|_\w+)")
# The macros and types of the limited API, which its table of symbols leaves out.
_LIMITED_MACROS = re.compile(
    r"Py(Object|MethodDef|CFunction|TypeObject|MODINIT_FUNC|Init_\w*)|PyModuleDef(_HEAD_INIT|_Slot)?"
    r"|PyModule_Create|Py_(X?(INC|DEC)REF|CLEAR|TYPE|RETURN_\w+|None|True|False|LIMITED_API|ssize_t)"
    r"|Py_(mod_exec|file_input|eval_input)|PyThreadState|PyGILState_STATE"
    r"|Py(Tuple|List|Dict|Long|Float|Bool|Unicode)_Check(Exact)?"
)
_TIED_TO_SUFFIX = re.compile(r"EXT_SUFFIX|\.cpython-")
_NOT_INSTALLED = re.compile(r"(^|/)(tests?|examples?|bench(marks?)?|docs?|tools|scripts)/")
_STAYS = "the wheel stays tied to one Python version"
_CHANGE = (
    "the build now gives an abi3 wheel, except on a free-threaded Python; "
    "delete libraries built before the port, which would be loaded in place of the new"
)


@on_project(Phase.BUILD)
def build_abi3(port: Port) -> Iterator[Finding | Operation]:
    wheels: dict[str | None, list[Extension]] = defaultdict(list)
    for library in build_now(port).extensions if port.whole else ():
        if not is_kernel_builder(library.script):  # Its wheels are abi3 already.
            wheels[distribution_folder(port.workspace, library.script)].append(library)
    for libraries in wheels.values():
        script = libraries[0].script
        near = "setup(" if is_python(script) else "add_"
        place = place_of(port, script, near)
        if tie := next(_ties_to_one_python(port, libraries), None):
            yield note(place, f"{_STAYS}: {tie}")
        else:
            edit = LimitPythonApi(port.build, tuple(libraries))
            yield from propose(port, edit, near, _STAYS, change(place, _CHANGE))


def _ties_to_one_python(port: Port, libraries: list[Extension]) -> Iterator[str]:
    includes, workspace, script = port.project.includes, port.workspace, libraries[0].script
    is_unknown = (port.build.unread and is_python(script)) or any(x.foreign for x in libraries)
    if is_unknown or "cythonize" in workspace.read(script):
        yield f"{script} also builds sources that are not known to be free of Python"
    if re.search(r"[\"']bdist_wheel[\"']\s*:\s*[A-Za-z_]", workspace.read(script)):
        yield f"{script} has a `bdist_wheel` command of its own, which may name the wheel"
    for path in (path for library in libraries for path in compiled_sources(library)):
        if path in port.keeps_pybind:
            yield "it has a module that keeps pybind11"
        headers = includes.external(workspace, path)
        yield from (
            f"{path} includes <{name}>" for name in sorted(headers) if _BINDINGS.match(name)
        )
        closure = includes.closure(workspace, path) if "Python.h" in headers else []
        for name in sorted(name for file in closure for name in lex(workspace.read(file)).names):
            if _PYTHON_API.fullmatch(name) and not _is_limited(name):
                yield f"{path} uses {name}"
    for path in filter(is_python, port.project.files):
        with suppress(MigrateError):  # Python cannot run a file that cannot be read.
            if not _NOT_INSTALLED.search(path) and _TIED_TO_SUFFIX.search(workspace.read(path)):
                yield f"{path} looks for a library by its Python version"


def _is_limited(name: str) -> bool:
    if _LIMITED_MACROS.fullmatch(name):
        return True
    from abi3info import DATAS, FUNCTIONS  # It is slow to import, and few sources get this far.
    from abi3info.models import PyVersion, Symbol

    entry = FUNCTIONS.get(Symbol(name)) or DATAS.get(Symbol(name))
    return (
        entry is not None
        and not entry.abi_only
        and entry.added <= PyVersion.parse_dotted(OLDEST_PYTHON)
    )
