"""Under `migrate all`, builds one wheel for every Python, once no Python API is left.

A `PyInit_` stub that keeps to Python's limited API is no obstacle. Where something else is, the
report names it, and the wheel stays as it was.

Before:

    setup(ext_modules=[CppExtension("demo._C", sources)])

After:

    setup(
        ext_modules=[CppExtension("demo._C", sources, py_limited_api=True)],
        options={"bdist_wheel": {"py_limited_api": "cp310"}},
    )
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from migrator.api import Finding, MigrateError, Port, change, fix, lex, note, on_project
from migrator.api.build import BuildInfo
from migrator.api.python import PythonFile, keyword
from migrator_rules.build.setup_calls import calls_at, setup_calls, values_of
from migrator_rules.build.state import build_now, is_python, place_of
from migrator_rules.lift.determinism.python_uses import Scripts, is_aside

# torch's BuildExtension compiles against the limited API of the oldest Python that torch supports.
_OLDEST_PYTHON = "cp310"
_KEY = "py_limited_api"
_BINDINGS = re.compile(r"(pybind11|nanobind|numpy|boost/python|torch/(python|extension)\.h)")
_PYTHON_API = re.compile(r"_?Py([A-Z]\w*|_\w+)")
_LIMITED_API = re.compile(
    r"PyObject|PyMODINIT_FUNC|PyInit_\w*|PyMethodDef|PyModuleDef(_HEAD_INIT|_Init|_Slot)?"
    r"|PyModule_(Create|GetDict|Add(Int|String)Constant)|PyErr_(SetString|Occurred)|PyExc_\w+"
    r"|PyImport_ImportModule|Py_(X?(INC|DEC)REF|RETURN_NONE|None|LIMITED_API|mod_exec)"
    r"|Py_CompileString|Py_file_input|PyEval_EvalCode"
)
_TIED_TO_SUFFIX = re.compile(r"EXT_SUFFIX|\.cpython-")


@on_project(order=87)
def build_abi3(port: Port) -> Iterator[Finding]:
    build = build_now(port) if port.whole else BuildInfo()
    scripts = {each.script for each in build.extensions}
    for script in sorted(filter(is_python, scripts)):
        place, before = place_of(port, script, "setup("), port.workspace.read(script)
        try:
            _require_no_python_api(port, build, script)
            _edit(PythonFile(port.workspace, script), build)
        except MigrateError as obstacle:
            yield note(place, f"the wheel stays tied to one Python version: {obstacle}")
        if port.workspace.read(script) != before:
            yield fix(at=place)
            yield change(
                place,
                "the build now gives an abi3 wheel, which free-threaded Python does not take; "
                "delete libraries built before the port, which would be loaded in place of the new",
            )


def _require_no_python_api(port: Port, build: BuildInfo, script: str) -> None:
    extensions = [each for each in build.extensions if each.script == script]
    text = port.workspace.read(script)
    if build.unread or "cythonize" in text or any(each.foreign for each in extensions):
        raise MigrateError(f"{script} also builds sources that are not known to be free of Python")
    includes, workspace = port.project.includes, port.workspace
    for path in sorted(path for each in extensions for path in each.sources):
        headers = includes.external(workspace, path)
        if binding := next(filter(_BINDINGS.match, sorted(headers)), None):
            raise MigrateError(f"{path} includes <{binding}>")
        closure = includes.closure(workspace, path) if "Python.h" in headers else []
        for name in sorted(name for each in closure for name in lex(workspace.read(each)).names):
            if _PYTHON_API.fullmatch(name) and not _LIMITED_API.fullmatch(name):
                raise MigrateError(f"{path} uses {name}")
    for path, text in Scripts(port).texts.items():
        if not is_aside(path) and _TIED_TO_SUFFIX.search(text):
            raise MigrateError(f"{path} looks for a library by its Python version")


def _edit(file: PythonFile, build: BuildInfo) -> None:
    sites = [site for each in build.extensions if each.script == file.path for site in each.sites]
    setups = setup_calls(file)
    if not setups or any(site.script != file.path for site in sites):
        raise MigrateError(f"{file.path} leaves its extensions or its `setup` to another file")
    switches = {_limit(file, call) for call in calls_at(file, sites)}
    for switch in filter(None, switches):
        file.replace(switch, "True")
    for call in setups:
        _tag_wheel(file, call)
    file.save()


def _limit(file: PythonFile, call: ast.Call) -> ast.expr | None:
    """Returns the `False` that switches the limited API off, if the script has one."""
    value = keyword(call, _KEY)
    if value is None:
        if not all(each.arg for each in call.keywords) and _KEY in file.text:
            raise MigrateError(f"{file.path}:{call.lineno} may get {_KEY} through `**`")
        file.add(call, f"{_KEY}=True")
    elif isinstance(value, ast.Name):
        values = values_of(file, value)
        value = values[0] if len(values) == 1 else None
    return value if isinstance(value, ast.Constant) and not value.value else None


def _tag_wheel(file: PythonFile, call: ast.Call) -> None:
    tag = f'"{_KEY}": "{_OLDEST_PYTHON}"'
    options = keyword(call, "options")
    if options is None and (all(x.arg for x in call.keywords) or "options" not in file.text):
        file.add(call, f'options={{"bdist_wheel": {{{tag}}}}}')
    elif re.search(rf"[\"']{_KEY}[\"']\s*:\s*f?[\"']cp", file.text):
        return
    elif isinstance(options, ast.Dict) and "bdist_wheel" not in file.source(options):
        file.add(options, f'"bdist_wheel": {{{tag}}}')
    else:
        raise MigrateError(f"{file.path}:{call.lineno} has `options` of its own; add {{{tag}}}")
