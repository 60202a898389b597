"""What `verify` and its replay processes tell each other, through files."""

from __future__ import annotations

import json
import signal
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Self  # `--python` may run this on Python 3.10


@dataclass
class _JsonFile:
    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_text()))


@dataclass
class Job(_JsonFile):
    home: str
    libraries: list[str]
    recording: str
    cases: list[tuple[int, str]]  # a call's number, and a variant's name
    expected: list[str]  # the ops and functions of the old build
    is_reference: bool  # the old build, which is also compared with itself
    folder: str
    lists_aten_ops: bool = False

    @property
    def inventory_file(self) -> Path:
        return Path(self.folder, "inventory.json")

    def result_file(self, case: int) -> Path:
        return Path(self.folder, f"{case}.pt")


@dataclass
class Inventory(_JsonFile):
    backends: dict[str, list[str]] = field(default_factory=dict)  # of each op and C++ function
    schemas: dict[str, str] = field(default_factory=dict)
    modules: list[str] = field(default_factory=list)  # imported to load the build
    libraries: list[str] = field(default_factory=list)  # loaded by path, as no import did it
    failures: dict[str, str] = field(default_factory=dict)  # modules and libraries
    torch: str = ""
    import_seconds: float = 0.0  # of CPU time, for `modules`
    imports_compiler: bool = False


def ending(code: int) -> str:
    """How a process ended, from its exit code."""
    if code == -signal.SIGALRM:
        return "it hangs"
    return signal.strsignal(-code) or f"signal {-code}" if code < 0 else f"exit code {code}"
