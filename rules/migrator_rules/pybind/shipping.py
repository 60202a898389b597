"""Where a module's Python can stand so that the project's own build installs it."""

from __future__ import annotations

import ast
import posixpath
import re

from migrator.api import MigrateError, Port
from migrator.api.build import Extension
from migrator.api.python import PythonFile, keyword
from migrator_rules.build.setup_calls import setup_calls
from migrator_rules.pybind.python_side import Module

_SETTINGS = {
    "pyproject.toml": re.compile(r"py.modules|\[tool\.setuptools\]"),
    "setup.cfg": re.compile(r"py.modules"),
}


def extension_of(port: Port, module: Module) -> Extension | None:
    return next((each for each in port.build.extensions if each.name == module.place.module), None)


def bindings_path(port: Port, module: Module) -> str:
    """Beside the library, or else beside the source."""
    extension = extension_of(port, module)
    folder = extension.directory if extension else posixpath.dirname(module.place.span.path)
    return posixpath.normpath(posixpath.join(folder, f"{module.bindings.rpartition('.')[2]}.py"))


def ship(port: Port, module: Module) -> bool:
    """Whether the file is sure to be installed; it edits setup.py if that is what it takes."""
    extension = extension_of(port, module)
    if extension is None or not extension.script.endswith(".py"):
        return False
    try:
        script = PythonFile(port.workspace, extension.script)
    except MigrateError:
        return False
    calls = setup_calls(script)
    if "." not in module.bindings:
        return _list_module(port, script, module.bindings)
    package = module.bindings.rpartition(".")[0]
    has_init = port.workspace.exists(posixpath.join(extension.directory, "__init__.py"))
    return has_init and bool(calls) and all(_installs(call, package) for call in calls)


def _installs(call: ast.Call, package: str) -> bool:
    """Left out, `packages` may mean that the wheel holds the library alone."""
    packages = keyword(call, "packages")
    if isinstance(packages, ast.List | ast.Tuple):
        return any(getattr(each, "value", None) == package for each in packages.elts)
    return isinstance(packages, ast.Call) and "find_" in ast.unparse(packages.func)


def _list_module(port: Port, script: PythonFile, name: str) -> bool:
    calls = setup_calls(script)
    workspace = port.workspace
    for path, setting in _SETTINGS.items():
        if workspace.exists(path) and setting.search(workspace.read(path)):
            return False
    for call in calls:
        modules = keyword(call, "py_modules")
        # `py_modules` alone would switch off setuptools' own search for packages.
        is_explicit = keyword(call, "packages") and all(each.arg for each in call.keywords)
        if isinstance(modules, ast.List):
            script.add(modules, f'"{name}"')
        elif modules is None and is_explicit:
            packages = next(each for each in call.keywords if each.arg == "packages")
            script.add(call, f'py_modules=["{name}"]', after=packages)
        else:
            return False
    script.save()
    return bool(calls)
