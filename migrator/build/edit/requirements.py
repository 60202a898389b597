"""The operation that raises the oldest version of a package, or of Python, that a project takes."""

from __future__ import annotations

import ast
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from migrator.build.distribution import Distribution
from migrator.build.edit.operation import BuildEdit, Way
from migrator.build.edit.setup_script import append_to_argument, editing, setup_calls
from migrator.build.edit.toml_file import editing_toml, toml_string
from migrator.build.edit.versions import Minimum
from migrator.build.info import BuildInfo
from migrator.build.reading import read_again
from migrator.core.errors import CannotPort
from migrator.core.workspace import Workspace
from migrator.python.editing import PythonFile

_REQUIREMENTS_FILE = re.compile(r"[\w./-]*requirements[\w./-]*\.(?:txt|in)\b")
_INCLUDED_FILE = re.compile(r"(?m)^-r\s*(\S+)")
# What precedes a requirement on its line, the requirement, and a comment.
_LINE = re.compile(r"(?m)^([ \t]*(?:\w+_requires[ \t]*=[ \t]*)?)([^#\n]*?)([ \t]*(?:#.*)?)$")
_CFG_LIST = re.compile(r"(?m)^(?:install|setup)_requires[ \t]*=.*(?:\n[ \t]+.*)*")
_CFG_PYTHON = re.compile(r"(?m)^(python_requires[ \t]*=[ \t]*)(.*)")


@dataclass(frozen=True)
class Require(BuildEdit):
    """Raise a requirement wherever the distribution in `folder` states it.

    With a marker, a second requirement for that platform follows the general one. A package that
    the distribution does not require is added only with `add`. "python" names Python itself.
    """

    folder: str  # see `distribution_folder`
    package: str
    minimum: str  # such as "2.11"
    marker: str = ""  # such as 'sys_platform == "darwin"'
    add: bool = False

    @property
    def script(self) -> str:
        script = posixpath.join(self.folder, "setup.py")
        return (
            script
            if script in self.build.scripts
            else posixpath.join(self.folder, "pyproject.toml")
        )

    @property
    def advice(self) -> str:
        return f"Require {self._minimum.requirement}."

    @property
    def _minimum(self) -> Minimum:
        return Minimum(self.package, self.minimum, self.marker)

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [self._raise_python if self.package == "python" else self._raise_package]

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        package = Distribution(workspace, after, self.folder)
        stated = python_requirements(package) if self.package == "python" else requirements(package)
        if not self._minimum.is_met_by(stated):
            raise CannotPort(
                f"{self.script} states no requirement of {self.package} that can be raised"
            )

    def _distribution(self, workspace: Workspace) -> Distribution:
        return Distribution(workspace, read_again(self.build, workspace), self.folder)

    def _raise_python(self, workspace: Workspace) -> None:
        package, raised = self._distribution(workspace), self._minimum.raised_specifiers
        if old := package.pyproject.get("project", {}).get("requires-python"):
            if raised(old) != old:
                with editing_toml(workspace, package.path("pyproject.toml")) as document:
                    document["project"]["requires-python"] = raised(old)
        if text := workspace.read_or_none(package.path("setup.cfg")):
            edited = _CFG_PYTHON.sub(lambda line: line[1] + raised(line[2]), text)
            workspace.write(package.path("setup.cfg"), edited)
        if stale := [old for old in package.setup.python_requires if raised(old) != old]:
            with editing(workspace, package.setup.script) as file:
                for node in ast.walk(file.tree):
                    if isinstance(node, ast.Constant) and node.value in stale:
                        file.replace(node, _literal(file, node, raised(str(node.value))))

    def _raise_package(self, workspace: Workspace) -> None:
        package = self._distribution(workspace)
        if self._minimum.marker and self._minimum.is_met_by(requirements(package)):
            return
        self._in_pyproject(workspace, package)
        self._in_setup(workspace, package)
        for path in _requirements_files(package):
            workspace.write(path, self._in_lines(workspace.read(path)))
        if text := workspace.read_or_none(package.path("setup.cfg")):
            edited = _CFG_LIST.sub(lambda found: self._in_lines(found[0], "    "), text)
            workspace.write(package.path("setup.cfg"), edited)
        if self.add and not self._minimum.is_named_in(requirements(self._distribution(workspace))):
            self._add(workspace, package)

    def _in_pyproject(self, workspace: Workspace, package: Distribution) -> None:
        for table, key in (("project", "dependencies"), ("build-system", "requires")):
            old = package.pyproject.get(table, {}).get(key, [])
            changes = list(self._minimum.changes(old))
            if changes:
                with editing_toml(workspace, package.path("pyproject.toml")) as document:
                    array: Any = document[table][key]
                    for index, (first, *more) in reversed(changes):
                        if first != old[index]:
                            array[index] = toml_string(first)
                        for text in more:
                            array.insert(index + 1, toml_string(text))

    def _in_setup(self, workspace: Workspace, package: Distribution) -> None:
        """Edit only the strings that `setup` gets as requirements: "torch" may name a library."""
        stated = [*(package.setup.install_requires or ()), *package.setup.setup_requires]
        wanted = {stated[index]: texts for index, texts in self._minimum.changes(stated)}
        script = package.setup.script
        count = len(_strings(PythonFile(workspace, script), wanted)) if wanted else 0
        for index in reversed(range(count)):
            trial = workspace.fork()
            with editing(trial, script) as file:
                node = _strings(file, wanted)[index]
                first, *more = wanted[str(node.value)]
                file.replace(node, _literal(file, node, first))
                if more and isinstance(parent := file.parents[node], ast.List | ast.Tuple):
                    file.add(parent, _literal(file, node, more[0]), after=node)
            if self._distribution(trial).setup != self._distribution(workspace).setup:
                workspace.write(script, trial.read(script))

    def _in_lines(self, text: str, indent: str = "") -> str:
        lines = list(_LINE.finditer(text))
        for index, (first, *more) in reversed(list(self._minimum.changes([x[2] for x in lines]))):
            line = lines[index]
            lead = line[1] if line[1].isspace() else indent
            added = "".join(f"\n{lead}{requirement}" for requirement in more)
            text = f"{text[: line.start(2)]}{first}{line[3]}{added}{text[line.end() :]}"
        return text

    def _add(self, workspace: Workspace, package: Distribution) -> None:
        project = package.pyproject.get("project")
        if project is not None and "dependencies" not in project.get("dynamic", ()):
            with editing_toml(workspace, package.path("pyproject.toml")) as document:
                listed = document["project"].setdefault("dependencies", [])
                listed.append(toml_string(self._minimum.requirement))
        elif package.cfg_list("install_requires") is None:
            with editing(workspace, package.setup.script) as file:
                for call in setup_calls(file):
                    item = _literal(file, call, self._minimum.requirement)
                    append_to_argument(file, call, "install_requires", item)


def requirements(package: Distribution) -> list[str]:
    """What installing the distribution may require, as far as its files tell."""
    project = package.pyproject.get("project")
    if project is not None and "dependencies" not in project.get("dynamic", ()):
        return list(project.get("dependencies", ()))
    texts = [package.setup_cfg.get("options", "install_requires", fallback="")]
    texts += map(package.workspace.read, _requirements_files(package))
    lines = (line[2] for text in texts for line in _LINE.finditer(text))
    return [*(package.setup.install_requires or ()), *filter(None, lines)]


def python_requirements(package: Distribution) -> list[str]:
    stated = [package.pyproject.get("project", {}).get("requires-python")]
    stated += [package.setup_cfg.get("options", "python_requires", fallback=None)]
    return [f"python{x}" for x in (*stated, *package.setup.python_requires) if x]


def _requirements_files(package: Distribution) -> Iterator[str]:
    """The files that the settings read `install_requires` from, with those that they include."""
    workspace = package.workspace
    settings = str(package.tool("setuptools").get("dynamic", {}).get("dependencies", ""))
    settings += package.setup_cfg.get("options", "install_requires", fallback="")
    if package.setup.install_requires is not None:
        script = workspace.read(package.setup.script)
        given = re.search(r"install_requires\s*=.*", script)
        is_direct = given and _REQUIREMENTS_FILE.search(given[0])
        is_computed = not package.setup.install_requires
        settings += given[0] if given and is_direct else script if is_computed else ""
    paths = list(dict.fromkeys(map(package.path, _REQUIREMENTS_FILE.findall(settings))))
    for path in paths:
        if workspace.exists(path) and not path.startswith(("../", "/")):
            yield path
            for name in _INCLUDED_FILE.findall(workspace.read(path)):
                included = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
                paths += [included] if included not in paths else []


def _strings(file: PythonFile, texts: Iterable[str]) -> list[ast.Constant]:
    """The literals with these texts that are whole requirements, and not the start of one."""
    found = []
    for node in ast.walk(file.tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value in texts:
            parent = file.parents[node]
            is_appended = (
                isinstance(parent, ast.Call) and getattr(parent.func, "attr", "") == "append"
            )
            has_version = re.search(r"[<>=]", node.value)
            if isinstance(parent, ast.List | ast.Tuple) or is_appended or has_version:
                found.append(node)
    return sorted(found, key=lambda node: (node.lineno, node.col_offset))


def _literal(file: PythonFile, model: ast.expr, text: str) -> str:
    """The text in the model's kind of quotes, unless it holds the other kind."""
    return repr(text) if '"' in text or file.source(model).startswith("'") else json.dumps(text)
