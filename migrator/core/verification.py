"""What `verify` found. Reports read nothing else, and nothing here needs torch."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

SLOWER = 1.5  # a call that takes more than this many times as long as before is flagged


class Verdict(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    UNSETTLED = "unsettled"  # the old build differs from itself, so a comparison shows nothing
    NOT_EXERCISED = "not exercised"


@dataclass(frozen=True)
class LibraryAudit:
    build: str  # "before" or "after"
    path: str
    abi: str  # "stable", "mixed", "legacy", or "no torch"
    unstable_symbols: int
    min_torch: str | None


@dataclass(frozen=True)
class Difference:
    aspect: str  # such as "values", "strides" or "error"
    before: str
    after: str
    case: str = ""  # the inputs that show it
    script: str | None = None  # runs the case on both builds


@dataclass(frozen=True)
class OpResult:
    op: str
    backend: str
    verdict: Verdict
    cases: int = 0
    differences: tuple[Difference, ...] = ()
    forced: tuple[Difference, ...] = ()  # by the stable ABI; they do not fail the run
    notes: tuple[str, ...] = ()
    before_us: float | None = None
    after_us: float | None = None
    is_slower: bool = False  # by more than `SLOWER`; it does not fail the run
    works_under: tuple[str, ...] = ()  # the tools that take the new build, such as "opcheck"


@dataclass(frozen=True)
class Verification:
    before: str
    after: str
    torch: str
    libraries: tuple[LibraryAudit, ...] = ()
    ops: tuple[OpResult, ...] = ()
    problems: tuple[str, ...] = ()  # failures that belong to no one op
    notes: tuple[str, ...] = ()

    def having(self, verdict: Verdict) -> list[OpResult]:
        return [result for result in self.ops if result.verdict is verdict]

    @property
    def failed(self) -> bool:
        return bool(self.problems or self.having(Verdict.DIFFERENT))
