"""One side of the comparison: a copy of the project, built with its own build."""

from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from itertools import dropwhile
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.verify import scratch, trees

# Variables that differ between two runs from one shell, and that no build reads.
_VOLATILE = {"_", "PWD", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "PYTEST_CURRENT_TEST"}
_VOLATILE |= {"OMP_NUM_THREADS", "OMP_WAIT_POLICY"}
_LOG_LINES_SHOWN = 15


class BuildError(MigrateError):
    pass


@dataclass(frozen=True)
class Build:
    name: str  # "before" or "after"
    home: Path

    @property
    def tree(self) -> Path:
        return self.home / "tree"

    @property
    def import_roots(self) -> list[Path]:
        """A package built in place may lie in any folder: it is found from its library."""
        roots = [self.home / "site", *map(_import_root, self.libraries()), self.tree / "src"]
        return [root for root in dict.fromkeys([*roots, self.tree]) if root.is_dir()]

    def libraries(self) -> list[Path]:
        """A build folder often holds a second copy of a library, which must not be loaded too."""
        found = sorted(
            path
            for path in self.home.rglob("*")
            if path.suffix in trees.LIBRARY_SUFFIXES and path.is_file() and not path.is_symlink()
        )
        staged = [p for p in found if {"build", "_skbuild"} & set(p.relative_to(self.home).parts)]
        placed = {path.name for path in found if path not in staged}
        return [path for path in found if path not in staged or path.name not in placed]

    def shown(self, path: Path) -> str:
        return Path(*path.relative_to(self.home).parts[1:]).as_posix()

    def run(
        self, command: str, log: Path, extra: Mapping[str, str] = {}, first: Path | None = None
    ) -> int:
        """Runs a shell command in the copy, where it imports this build, not an installed one."""
        inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        paths = [*filter(None, [first]), *self.import_roots, *map(os.path.abspath, inherited)]
        environment = {
            # The copy has no .git to take a version from.
            "SETUPTOOLS_SCM_PRETEND_VERSION": "0.0.0",
            **os.environ,
            "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]),
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "TORCH_EXTENSIONS_DIR": str(self.home / "jit"),
            **extra,
        }
        with log.open("ab") as output:
            return subprocess.run(
                command,
                shell=True,
                cwd=self.tree,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            ).returncode

    def make(self, sources: Path, command: str | None) -> bool:
        """Builds `sources`, which it takes over. False if the last build was of the same things."""
        command = command or _own_build(sources, self.home / "site")
        stamp, fingerprint = self.home / "built", _fingerprint(sources, command)
        if stamp.is_file() and stamp.read_text() == fingerprint:
            return False
        scratch.fresh(self.home)
        sources.rename(self.tree)
        log = self.home / "build.log"
        if self.run(command, log):
            raise BuildError(
                f"the project does not build {self.name} the port, with `{command}`; "
                f"--build sets another command. {log_tail(log)}"
            )
        self._install_in_place()
        stamp.write_text(fingerprint)
        return True

    def _install_in_place(self) -> None:
        """A test run in the copy imports the source package, which would hide the one pip built."""
        for package in self.home.glob("site/*/"):
            if (self.tree / package.name).is_dir():
                shutil.copytree(package, self.tree / package.name, dirs_exist_ok=True)
                scratch.remove(package)


def python(*arguments: object) -> str:
    return shlex.join([sys.executable, *map(str, arguments)])


def log_tail(log: Path) -> str:
    """A compiler's or CMake's errors, if any: a build tool's traceback comes after them."""
    lines = log.read_text(errors="replace").strip().splitlines()
    errors = [line for line in lines if ": error" in line or "fatal error" in line]
    from_cmake = list(dropwhile(lambda line: "CMake Error" not in line, lines))
    shown = (errors or from_cmake)[:_LOG_LINES_SHOWN] or lines[-_LOG_LINES_SHOWN:]
    return "\n".join([f"From {log}:", *(line[:400] for line in shown)])


def _import_root(library: Path) -> Path:
    folder = library.parent
    while (folder / "__init__.py").exists():
        folder = folder.parent
    return folder


def _own_build(sources: Path, site: Path) -> str:
    if (sources / "setup.py").exists():
        return python("setup.py", "build_ext", "--inplace")
    project = sources / "pyproject.toml"
    if project.exists() and b"build-backend" in project.read_bytes():
        return python("-m", "pip", "install", "--no-build-isolation", "--no-deps", "-t", site, ".")
    if (sources / "CMakeLists.txt").exists():
        spec = find_spec("torch")
        prefix = Path(spec.origin if spec and spec.origin else "").parent / "share/cmake"
        configure = shlex.join(["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"])
        return f"{configure} && cmake --build build"
    raise MigrateError(
        "found no setup.py, pyproject.toml with a build backend, or CMakeLists.txt; "
        "point -C at the project, or pass --build COMMAND"
    )


def _fingerprint(sources: Path, command: str) -> str:
    environment = sorted(item for item in os.environ.items() if item[0] not in _VOLATILE)
    facts = (trees.digest(sources), command, sys.executable, version("torch"), environment)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
