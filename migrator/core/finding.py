"""What a rule returns: a fix, or a reason why there is none."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from migrator.core.errors import CannotPort
from migrator.core.outcome import Level
from migrator.core.span import Span, Unplaced


class Placed(Protocol):
    """A `Node`, `Call`, `Macro` or `Name`."""

    @property
    def span(self) -> Span | None: ...

    @property
    def anchor(self) -> Span | None: ...

    @property
    def is_expression(self) -> bool: ...


Target = Span | Placed


class Edit(NamedTuple):
    span: Span
    text: str  # may hold holes
    expression: bool = False  # the engine adds parentheses where the surroundings need them


class Helper(NamedTuple):
    """A block of the support header. Overloads are told apart by a suffix, as in "sum.dims"."""

    name: str
    code: str
    outside: bool = False  # stands after the helpers' namespace, not in it


class Detached(NamedTuple):
    """A fact: a project rule takes this header out of the source, so it is not ported with it."""

    path: str
    is_copied: bool = (
        False  # the source gets a ported copy: its findings count, but it ties nothing
    )


class IfUncalled(NamedTuple):
    """A fact of a fix: these edits take the place of its own if no code uses the function."""

    function: str
    definition: Span
    edits: tuple[Edit, ...]


class Superseded(NamedTuple):
    """A fact of a blocker: it stands for every other blocker in this range, so those go unsaid."""

    span: Span


class Fact(NamedTuple):
    """Something that a C++ rule saw and a project rule needs. The report never shows it.

    `value` must be picklable, and `port.facts(kind)` returns the values of one class.
    """

    value: object
    span: Span


@dataclass(frozen=True)
class Finding:
    level: Level
    span: Span
    text: str = ""
    advice: str = ""
    edits: tuple[Edit, ...] = ()
    helpers: tuple[Helper | str, ...] = ()
    includes: tuple[str, ...] = ()
    facts: tuple[object, ...] = ()
    preference: int = 0
    silent: bool = False  # from `keep`
    rule: str = ""  # set by the engine
    fallback: bool = False  # set by the engine


def span_of(target: Target) -> Span:
    """The whole range; raises `Unplaced`, which the engine reports, if a macro splits it."""
    span = target if isinstance(target, Span) else target.span
    if span is None:
        raise Unplaced
    return span


def _point(target: Target) -> Span:
    return target if isinstance(target, Span) else span_of(target.span or target.anchor or target)


def replace(target: Target, text: str) -> Edit:
    """Lines after the first are indented, and continued in a `#define`, by the engine."""
    return Edit(span_of(target), text, not isinstance(target, Span) and target.is_expression)


def remove(target: Target) -> Edit:
    """A line that this leaves blank goes too."""
    return Edit(span_of(target), "")


def fix(
    *edits: Edit,
    at: Target | None = None,
    helpers: Iterable[Helper | str] = (),
    includes: Iterable[str] = (),
    facts: Iterable[object] = (),
    preference: int = 0,
) -> Finding:
    """A rewrite that keeps the behaviour.

    `helpers` and `includes` (such as "<cmath>") are for what the edits' text does not name, or
    what is generated. `facts` are picklable values for project rules. Where the expansions of a
    macro or a template disagree on a range, the higher `preference` wins and a tie blocks.
    """
    span = edits[0].span if at is None else _point(at)
    return Finding(
        Level.FIX, span, "", "", edits, tuple(helpers), tuple(includes), tuple(facts), preference
    )


def keep(target: Target) -> Finding:
    """Says that legacy code is right as it stands, so that no fallback rule reports it."""
    return Finding(Level.FIX, _point(target), silent=True)


def manual(target: Target, why: str, advice: str) -> Finding:
    """Blocks the op, and says what a person should do."""
    return Finding(Level.MANUAL, _point(target), why, advice)


def refusal(error: CannotPort, place: Target) -> Finding:
    """The blocker for a caught `CannotPort`. It stands at `place` unless the error names one."""
    return manual(error.at or place, error.why, error.advice or "Port this by hand.")


def change(target: Target, text: str) -> Finding:
    """A difference in behaviour. The report shows equal texts once."""
    return Finding(Level.CHANGE, _point(target), text)


def note(target: Target, text: str, advice: str = "") -> Finding:
    return Finding(Level.NOTE, _point(target), text, advice)
