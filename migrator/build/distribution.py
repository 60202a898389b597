"""The Python distribution that a library belongs to, and the files that it packs."""

from __future__ import annotations

import configparser
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from migrator.build.info import BuildInfo, PackageSearch, SetupArguments
from migrator.build.scripts.setup_py import package_folder
from migrator.core.errors import MigrateError
from migrator.core.workspace import Workspace, readable

# Folders that setuptools' automatic discovery does not take for packages.
_NOT_DISCOVERED = re.compile(
    r"(ci|bin|debian|docs?|documentation|tests?|unit_tests?|examples?|scripts|tools|utils?|python"
    r"|build|dist|venv|env|requirements|tasks|benchmarks?|exercises?|htmlcov|[._].*)(\..*)?"
)


def distribution_folder(workspace: Workspace, path: str) -> str | None:
    """The nearest folder above a file that pip can build, or None if there is none."""
    folder = path
    while folder:
        folder = posixpath.dirname(folder)
        if any(workspace.exists(posixpath.join(folder, x)) for x in ("setup.py", "build.toml")):
            return folder
        if {"project", "build-system"} & set(
            read_toml(workspace, posixpath.join(folder, "pyproject.toml"))
        ):
            return folder
    return None


def read_toml(workspace: Workspace, path: str) -> dict[str, Any]:
    """An empty table for a file that is missing or broken."""
    try:
        return tomllib.loads(readable(workspace.read_or_none(path) or ""))
    except (MigrateError, tomllib.TOMLDecodeError):
        return {}


class Distribution:
    """The settings of setup.py, pyproject.toml and setup.cfg in one folder, taken together."""

    def __init__(self, workspace: Workspace, build: BuildInfo, folder: str) -> None:
        self.workspace, self.folder = workspace, folder
        script = self.path("setup.py")
        self.setup = next((x for x in build.setups if x.script == script), SetupArguments(script))
        self.pyproject = read_toml(workspace, self.path("pyproject.toml"))

    def path(self, name: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, name))

    def name_of(self, path: str) -> str:
        return posixpath.relpath(path, self.folder or ".")

    def tool(self, name: str) -> dict[str, Any]:
        return dict(self.pyproject.get("tool", {}).get(name, {}))

    @property
    def backend(self) -> str:
        """The top-level package of the build backend, such as "scikit_build_core"."""
        named: str = self.pyproject.get("build-system", {}).get("build-backend", "setuptools")
        top = re.split(r"[.:]", named)[0]
        wraps_setup = top != "scikit_build_core" and self.workspace.exists(self.setup.script)
        return "setuptools" if wraps_setup else top

    @cached_property
    def setup_cfg(self) -> configparser.ConfigParser:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error, MigrateError):
            parser.read_string(readable(self.workspace.read(self.path("setup.cfg"))))
        return parser

    def cfg_list(self, key: str, section: str = "options") -> tuple[str, ...] | None:
        value = self.setup_cfg.get(section, key, fallback=None)
        return (
            None
            if value is None
            else tuple(filter(None, map(str.strip, re.split(r"[,\n]", value))))
        )

    # The wheel

    @cached_property
    def package_dir(self) -> dict[str, str]:
        in_cfg = (line.partition("=") for line in self.cfg_list("package_dir") or ())
        folders = {package.strip(): folder.strip() for package, _, folder in in_cfg}
        folders |= dict(self.setup.package_dir) | self.tool("setuptools").get("package-dir", {})
        searched = [x.where for x in self.packages or () if isinstance(x, PackageSearch)]
        if self.discovers and (self.workspace.root / self.path("src")).is_dir():
            searched = ["src"]
        is_implied = searched and self.setup.packages is None
        return {"": searched[0]} | folders if is_implied else folders

    @cached_property
    def packages(self) -> tuple[str | PackageSearch, ...] | None:
        listed = self.tool("setuptools").get("packages")
        if isinstance(listed, dict):
            find = listed.get("find", {})
            patterns = tuple(find.get("exclude", ())), tuple(find.get("include", "*"))
            needs_init = not find.get("namespaces", True)
            return tuple(PackageSearch(x, *patterns, needs_init) for x in find.get("where", "."))
        if listed is not None or self.setup.packages is not None:
            return tuple(listed) if listed is not None else self.setup.packages
        in_cfg = self.cfg_list("packages")
        if in_cfg not in (("find:",), ("find_namespace:",)):
            return in_cfg
        where, exclude, include = (
            self.cfg_list(key, "options.packages.find") for key in ("where", "exclude", "include")
        )
        search = PackageSearch((where or ".")[0], exclude or (), include or ("*",))
        return (search._replace(needs_init=in_cfg == ("find:",)),)

    @property
    def py_modules(self) -> tuple[str, ...] | None:
        listed = self.tool("setuptools").get("py-modules", self.setup.py_modules)
        return self.cfg_list("py_modules") if listed is None else tuple(listed)

    @property
    def discovers(self) -> bool:
        """Whether setuptools finds the packages itself. With extensions, that takes `[project]`."""
        return self.packages is None and self.py_modules is None and "project" in self.pyproject

    def modules_at(self, path: str) -> Iterator[str]:
        """The names under which setuptools could install a Python file."""
        stem = self.name_of(path).removesuffix(".py")
        for package, folder in ({"": ""} | self.package_dir).items():
            inside = posixpath.relpath(stem, folder or ".")
            module = ".".join(filter(None, [package, *inside.split("/")]))
            home = package_folder(module.rpartition(".")[0], self.package_dir)
            if not inside.startswith("../") and self.path(home) == self.path(
                posixpath.dirname(stem)
            ):
                yield module

    def installs(self, path: str) -> bool:
        """Whether the wheel is sure to hold a Python file."""
        if self.backend == "scikit_build_core":
            return any(path.startswith(f"{self.path(x)}/") for x in self.wheel_packages())
        return self.backend == "setuptools" and any(map(self._installs, self.modules_at(path)))

    def _installs(self, module: str) -> bool:
        package = module.rpartition(".")[0]
        if self.discovers:
            return "" in self.package_dir or bool(
                package and not _NOT_DISCOVERED.fullmatch(package)
            )
        found = (
            self._finds(x, package) for x in self.packages or () if isinstance(x, PackageSearch)
        )
        return module in (self.py_modules or ()) or package in (self.packages or ()) or any(found)

    def _finds(self, search: PackageSearch, package: str) -> bool:
        parts = package.split(".")
        folders = ("/".join([search.where, *parts[: n + 1]]) for n in range(len(parts)))
        inits = (self.workspace.exists(self.path(f"{x}/__init__.py")) for x in folders)
        return bool(package) and search.accepts(package) and (not search.needs_init or all(inits))

    def wheel_packages(self) -> list[str]:
        """The folders that scikit-build-core copies into the wheel."""
        name = re.sub(r"[-.]", "_", self.pyproject.get("project", {}).get("name", ""))
        usual = [f"src/{name}", f"python/{name}", name]
        listed = self.tool("scikit-build").get("wheel", {}).get("packages", usual)
        return list(listed.values() if isinstance(listed, dict) else listed)

    # The source distribution

    def packs(self, path: str) -> bool:
        """Whether `MANIFEST.in` puts a file in the sdist. Other backends pack the whole folder."""
        if self.backend != "setuptools":
            return True
        manifest = readable(self.workspace.read_or_none(self.path("MANIFEST.in")) or "")
        file, is_packed = PurePosixPath(self.name_of(path)), False
        for line in re.sub(r"#.*|\\\n", " ", manifest).splitlines():
            action, *words = line.split() or [""]
            if _manifest_line_matches(action, words, file):
                is_packed = action == "graft" or action.endswith("include")
        return is_packed


def _manifest_line_matches(action: str, words: list[str], file: PurePosixPath) -> bool:
    match action, words:
        case "include" | "exclude", patterns:
            return any(("/" / file).match(f"/{pattern}") for pattern in patterns)
        case "global-include" | "global-exclude", patterns:
            return any(map(file.match, patterns))
        case "recursive-include" | "recursive-exclude", [folder, *patterns]:
            return file.is_relative_to(folder) and any(map(file.match, patterns))
        case "graft" | "prune", [folder]:
            return file.is_relative_to(folder)
    return False
