"""What a run found and would write. Reports and the write stage read nothing else."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from migrator.core.release import Release


class Level(StrEnum):
    FIX = "fix"  # rewritten, with the same behaviour
    NOTE = "note"  # worth knowing; blocks nothing
    CHANGE = "change"  # a difference in behaviour that the port brings
    MANUAL = "manual"  # needs a person; blocks the op
    ERROR = "error"  # the file could not be read or parsed; blocks the op


class State(StrEnum):
    PORTED = "ported"  # stable before this run
    AUTOMATIC = "automatic"  # this run ports it
    BLOCKED = "blocked"


@dataclass(frozen=True)
class Message:
    """A finding, placed in the file as it was before the run. Lines and columns start at 1."""

    rule: str
    level: Level
    path: str
    line: int
    column: int
    end_line: int
    text: str
    advice: str = ""
    symbol: str = ""  # the function, variable, type or macro that a blocker belongs to

    @property
    def blocks(self) -> bool:
        return self.level in (Level.MANUAL, Level.ERROR)


@dataclass(frozen=True)
class FileChange:
    """`before` is None for a new file and `after` is None for a removed one."""

    path: str  # relative to the project, with forward slashes
    before: bytes | None
    after: bytes | None


@dataclass(frozen=True, order=True)
class Holder:
    """Blocked code that holds back other code, because the two must be ported together."""

    symbol: str  # "" for a blocker of a whole file
    path: str
    ops: tuple[str, ...] = ()  # the ops whose own code it is


@dataclass(frozen=True)
class OpStatus:
    """One op, with its backward, on one backend."""

    op: str  # "namespace::name"
    backend: str  # "cpu", "cuda", "mps", or "any" for a kernel that serves every device
    state: State
    files: tuple[str, ...]
    blockers: tuple[Message, ...] = ()
    moves_with: tuple[str, ...] = ()  # other ops that share its files
    held_by: tuple[Holder, ...] = ()  # the blocked code that it must move with, but does not use
    is_held_back: bool = False  # it is blocked, but only by `held_by`
    keys: tuple[str, ...] = ()  # the dispatch keys of its kernels; "" is a catch-all
    is_class: bool = False  # it is no op, but a bound class with its methods


@dataclass(frozen=True)
class Floor:
    backend: str
    release: Release
    reason: str


@dataclass(frozen=True)
class ModuleForm:
    """What a pybind11 module becomes."""

    module: str
    form: str  # "ops" or "pybind"
    reason: str
    release: Release

    @property
    def wheel(self) -> str:
        """The ABI tag of its wheel, where "cp3xx" stands for each Python's own."""
        return "abi3" if self.form == "ops" else "cp3xx"


@dataclass(frozen=True)
class Outcome:
    root: Path
    changes: tuple[FileChange, ...]
    messages: tuple[Message, ...]
    ops: tuple[OpStatus, ...]
    floors: tuple[Floor, ...]
    modules: tuple[ModuleForm, ...] = ()
    preparation: tuple[FileChange, ...] = ()  # the legacy-to-legacy step that `changes` includes

    @property
    def blockers(self) -> tuple[Message, ...]:
        return tuple(message for message in self.messages if message.blocks)
