"""Finds the Python that loads a library, so that its Python kernels are registered right after."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from migrator.api import CannotPort, MigrateError, Port, Registration, is_aside, lex
from migrator.api.build import Extension
from migrator.api.python import DEFAULT_WIDTH, Function, PythonFile, dotted
from migrator_rules.lift.python_uses import Scripts
from migrator_rules.lift.registering.module import HEADING

_LOADS = re.compile(r"(^|\.)(load_library|CDLL|LoadLibrary)$|cpp_extension\.load$")
_MAY_LOAD = re.compile(r"load_library|CDLL|LoadLibrary|cpp_extension")
_BACKEND_SUFFIX = re.compile(r"_(cpu|cuda|gpu|hip|mps)$")
_ADVICE = "Load the library once, from the package's `__init__.py`."


class Load(NamedTuple):
    """A statement after which the library is loaded."""

    path: str
    statement: ast.stmt
    may_fail: bool  # the library may be missing even then


class Home(NamedTuple):
    """Where the Python kernels of a library go."""

    path: str
    module: str  # its absolute name
    loads: tuple[Load, ...]
    library: Extension | None

    @property
    def may_fail(self) -> bool:
        return any(load.may_fail for load in self.loads)


class Loaders:
    def __init__(self, port: Port, scripts: Scripts) -> None:
        self._port, self._scripts = port, scripts
        self._hooked: set[tuple[Load, str]] = set()
        self._texts = {
            path: text
            for path, text in scripts.texts.items()
            if not is_aside(path)
            and path not in port.build.scripts
            and not text.startswith(HEADING)
        }

    def home_of(self, source: str, *, imports_itself: bool = False) -> Home:
        """`imports_itself` says that the library's own module imports its Python kernels."""
        library = next(iter(self._port.build.builders_of(source)), None)
        loads = self._loads_of(library, source)
        if not loads and not (imports_itself and library):
            raise CannotPort("no Python in the package loads its library", _ADVICE)
        folder = library.directory if library else posixpath.dirname(source)
        if loads and not self._is_package(folder):
            folder = posixpath.dirname(loads[0].path)
        others = (
            x for x in self._port.build.extensions if library and x.directory == library.directory
        )
        is_shared = all(self._loads_of(other, source) == loads for other in others)
        stem = _stem(library, source).strip("_")
        name = (
            "_registrations" if is_shared and self._is_package(folder) else f"_{stem}_registrations"
        )
        while not self._is_free(path := posixpath.normpath(posixpath.join(folder, f"{name}.py"))):
            name += "_"
        package = library.name.rpartition(".")[0] if library and folder == library.directory else ""
        module = f"{package}.{name}" if package else self._module_name(path)
        return Home(path, module, () if imports_itself else tuple(loads), library)

    def always_defines(self, home: Home, definition: Registration) -> bool:
        """Whether the op is sure to exist once the statements that load its library have run."""
        source = lex(self._port.project.text(definition.path))
        is_conditional = any(not source.is_guard(x) for x in source.branches_at(definition.start))
        is_own = home.library is None or definition.path in home.library.sources
        is_for_gpu = definition.path.endswith((".cu", ".mm"))
        return is_own and not (home.may_fail or is_conditional or is_for_gpu)

    def width(self, home: Home) -> int:
        return self._scripts.file(home.loads[0].path).width if home.loads else DEFAULT_WIDTH

    def import_after_loads(self, home: Home) -> None:
        """The edits take effect with `Scripts.save`."""
        package, _, name = home.module.rpartition(".")
        for load in home.loads:
            file = self._scripts.file(load.path)
            if (load, name) not in self._hooked and not re.search(rf"import {name}\b", file.text):
                self._hooked.add((load, name))
                is_sibling = posixpath.dirname(load.path) == posixpath.dirname(home.path)
                origin = f"from {'.' if is_sibling else package} " if package else ""
                is_import = isinstance(load.statement, ast.Import | ast.ImportFrom)
                codes = (
                    "F401" if is_import or load.statement not in file.tree.body else "E402, F401"
                )
                inner = list(ast.walk(load.statement))[1:]
                blank = any(isinstance(x, ast.stmt) for x in inner) + any(
                    isinstance(x, Function) for x in inner
                )
                file.insert_after(
                    load.statement, "\n" * blank + f"{origin}import {name}  # noqa: {codes}"
                )

    def _is_free(self, path: str) -> bool:
        text = self._scripts.workspace.read_or_none(path)
        return text is None or text.startswith(HEADING)

    def _is_package(self, folder: str) -> bool:
        marker = posixpath.join(folder, "__init__.py")
        return folder not in ("", ".") and self._scripts.workspace.exists(marker)

    def _module_name(self, path: str) -> str:
        folder, name = posixpath.split(path.removesuffix(".py"))
        while self._is_package(folder):
            folder, package = posixpath.split(folder)
            name = f"{package}.{name}"
        return name

    def _files(self, pattern: re.Pattern[str]) -> Iterator[PythonFile]:
        for path, text in self._texts.items():
            try:
                yield from [self._scripts.file(path)] if pattern.search(text) else []
            except MigrateError:  # A file that does not parse loads nothing.
                continue

    def _loads_of(self, library: Extension | None, source: str) -> list[Load]:
        imports = list(self._imports_of(library.name)) if library else []
        first = [
            load
            for load in imports
            if library and load.path == posixpath.join(library.directory, "__init__.py")
            if not _function_around(self._scripts.file(load.path), load.statement)
        ]
        if first and not self._imports_own_code_before(first[0]):
            return first
        word = re.compile(rf"(?<![A-Za-z0-9]){re.escape(_stem(library, source))}(?![A-Za-z0-9])")
        calls = self._load_calls
        named = [x for x in calls if word.search(self._scripts.file(x.path).source(x.statement))]
        named = named or [x for x in calls if word.search(self._texts[x.path])]
        if not named and (imports or len({load.path for load in calls}) > 1):
            return imports
        last_in_each_file = {load.path: load for load in named or calls}
        return [*imports, *last_in_each_file.values()]

    def _imports_own_code_before(self, load: Load) -> bool:
        """Such code may load the library itself, and use an op before `load` is reached."""
        package = self._module_name(load.path).partition(".")[0]
        earlier = (x for x in self._scripts.file(load.path).parents if isinstance(x, ast.stmt))
        names = (
            y
            for x in earlier
            if x.lineno < load.statement.lineno
            for y in self._imported(load.path, x)
        )
        return any(name.partition(".")[0] == package for name in names)

    def _imports_of(self, module: str) -> Iterator[Load]:
        last = module.rpartition(".")[2]
        for file in self._files(re.compile(rf"\b{re.escape(last)}\b")):
            for node in file.parents:
                if isinstance(node, ast.stmt) and module in self._imported(file.path, node):
                    yield Load(file.path, node, may_fail=False)

    def _imported(self, path: str, node: ast.stmt) -> list[str]:
        if isinstance(node, ast.Import):
            return [alias.name for alias in node.names]
        if not isinstance(node, ast.ImportFrom):
            return []
        base = self._module_name(path).split(".")[: -node.level] if node.level else []
        module = ".".join([*base, *filter(None, [node.module])])
        return [module, *(f"{module}.{alias.name}" for alias in node.names)]

    @cached_property
    def _load_calls(self) -> list[Load]:
        found = []
        for file in self._files(_MAY_LOAD):
            bare = "cpp_extension import" in file.text
            for call in (node for node in file.parents if isinstance(node, ast.Call)):
                name = dotted(call.func)
                is_own = any(getattr(x, "name", "") == name for x in file.tree.body)
                if (_LOADS.search(name) and not is_own) or (bare and name == "load"):
                    found += self._at_import(file, call, ()) or [_statement_of(file, call)]
        return sorted(set(found), key=lambda load: (load.path, load.statement.lineno))

    def _at_import(self, file: PythonFile, call: ast.Call, callers: tuple[str, ...]) -> list[Load]:
        """The top-level statements that make the call, directly or through functions."""
        function = _function_around(file, call)
        if function is None:
            *inner, statement, _ = file.ancestors(call)
            branches = (ast.If, ast.Try, ast.With, ast.IfExp, ast.BoolOp)
            is_conditional = any(isinstance(x, branches) for x in (*inner, statement))
            assert isinstance(statement, ast.stmt)
            return [Load(file.path, statement, is_conditional or bool(callers))]
        if function.name in callers:
            return []
        return [
            load
            for other in self._files(re.compile(rf"\b{function.name}\("))
            for node in other.parents
            if isinstance(node, ast.Call) and dotted(node.func).rpartition(".")[2] == function.name
            for load in self._at_import(other, node, (*callers, function.name))
        ]


def _stem(library: Extension | None, source: str) -> str:
    """A word by which Python is likely to name the library."""
    name = library.name.rpartition(".")[2] if library else posixpath.basename(source)
    return re.sub(r"\W", "_", _BACKEND_SUFFIX.sub("", name.partition(".")[0]))


def _function_around(file: PythonFile, node: ast.AST) -> Function | None:
    return next((outer for outer in file.ancestors(node) if isinstance(outer, Function)), None)


def _statement_of(file: PythonFile, call: ast.Call) -> Load:
    """For a library that is loaded on first use."""
    statement = next(outer for outer in file.ancestors(call) if isinstance(outer, ast.stmt))
    if not isinstance(statement, ast.Expr | ast.Assign | ast.AnnAssign):
        raise CannotPort(f"nothing can follow the loading at {file.path}:{call.lineno}", _ADVICE)
    return Load(file.path, statement, may_fail=False)
