"""The summary of a port and the table of a scan, for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from migrator.core.outcome import Level, Outcome, State
from migrator.output.report import digest
from migrator.output.report.layout import count, page, section, some, table, wrap

_FILES_SHOWN = 30
_PLACES_SHOWN = 3
_OPS_SHOWN = 8


def port(outcome: Outcome, *, written: bool) -> str:
    ported = "Ported" if written else "Would port"
    rules = [f"{rule}\N{NO-BREAK SPACE}({uses})" for rule, uses in digest.rule_counts(outcome)]
    return page(
        [
            section(ported, digest.ops_in(outcome, State.AUTOMATIC)),
            section("Already ported", digest.ops_in(outcome, State.PORTED)),
            section("Blocked", digest.ops_in(outcome, State.BLOCKED)),
            section("Moved together, as they share source files", _tied(outcome, State.AUTOMATIC)),
            section("Files", _files(outcome)),
            section("Rules applied", [_spaced(line) for line in wrap(", ".join(rules))]),
            section("Python modules", _modules(outcome)),
            section("Torch floor", _floors(outcome)),
            section("Changes in behaviour", _remarks(outcome, Level.CHANGE)),
            section("Notes", _remarks(outcome, Level.NOTE)),
            section("Left to do", _blockers(outcome)),
            _held_back(outcome),
            [_port_total(outcome, written)],
        ]
    )


def scan(outcome: Outcome) -> str:
    backends, rows = digest.op_table(outcome)
    held = digest.held_back(outcome)
    cells = [
        [op, *(_cell(row.get(name), op in held) for name in backends)] for op, row in rows.items()
    ]
    return page(
        [
            table([["op", *backends], *cells]) if cells else [],
            section("Blockers, by the number of ops that they hold up", _blockers(outcome)),
            _held_back(outcome),
            section("Python modules", _modules(outcome)),
            section("Torch floor", _floors(outcome)),
            [_scan_total(rows.values(), len(held), len({x.op for x in outcome.ops if x.is_class}))],
        ]
    )


def _cell(state: State | None, is_held_back: bool) -> str:
    return "held back" if state is State.BLOCKED and is_held_back else state or "-"


def _modules(outcome: Outcome) -> list[str]:
    return [line for text in digest.describe_modules(outcome) for line in wrap(text, "- ")]


def _spaced(line: str) -> str:
    return line.replace("\N{NO-BREAK SPACE}", " ")


def _files(outcome: Outcome) -> list[str]:
    lines = [f"{digest.action(change):8}{change.path}" for change in outcome.changes]
    if len(lines) > _FILES_SHOWN:
        lines[_FILES_SHOWN:] = [f"and {len(lines) - _FILES_SHOWN} more"]
    return lines


def _floors(outcome: Outcome) -> list[str]:
    return [
        line
        for backends, release, reason in digest.floors(outcome)
        for line in wrap(reason, f"{release} for {backends}: ", "  ")
    ]


def _remarks(outcome: Outcome, level: Level) -> list[str]:
    lines = []
    for group in digest.grouped(digest.at_level(outcome, level)):
        lines += wrap(f"{group.text} [{group.rule}]", "- ")
        lines += wrap(group.advice, "  ")
        lines += wrap(some(group.places, _PLACES_SHOWN), "  at ", "     ")
    return lines


def _blockers(outcome: Outcome) -> list[str]:
    """Every place is named: each is work for a person."""
    lines = []
    for group in digest.blockers(outcome):
        lines += wrap(f"{group.text} [{group.rule}]", "- ")
        lines += wrap(", ".join(group.places), "  at ", "     ")
        lines += wrap(group.advice, "  to do: ")
        for verb, ops in (("holds up", group.ops), ("is all that blocks", _some_of(group))):
            lines += wrap(some(ops, _OPS_SHOWN), f"  {verb} {count(len(ops), 'op')}: ", "    ")
    return lines


def _some_of(group: digest.Group) -> tuple[str, ...]:
    """The ops that mending this alone would free, unless those are all that it holds up."""
    return () if group.freed == group.ops else group.freed


def _tied(outcome: Outcome, state: State) -> list[str]:
    return [line for ops in digest.tied_ops(outcome, state) for line in wrap(", ".join(ops), "- ")]


def _held_back(outcome: Outcome) -> list[str]:
    lines = []
    for ops, holders in digest.blocked_groups(outcome):
        lines += wrap(", ".join(ops), "- ")
        lines += wrap(
            some([*map(digest.describe_holder, holders)], _OPS_SHOWN), "  held by ", "    "
        )
    if held := digest.held_back(outcome):
        lines.append(f"--split would free up to {count(len(held), 'op')}.")
    title = "Held back together: they share source files, and a file is all stable or all legacy"
    return section(title, lines)


def _port_total(outcome: Outcome, written: bool) -> str:
    left = sum(len(group.places) or 1 for group in digest.blockers(outcome))
    files = count(len(outcome.changes), "file")
    if not outcome.changes:
        total = "No file changed" if left else "Nothing to do"
    else:
        total = f"{files} written" if written else f"{files} would change"
    return f"{total}; {count(left, 'finding')} left for a person." if left else f"{total}."


def _scan_total(rows: Iterable[dict[str, State]], held_back: int, classes: int) -> str:
    """An op counts under the least advanced of its backends."""
    order = list(State)
    states = Counter(max(row.values(), key=order.index) for row in rows)
    if not states:
        return "No ops found."
    parts = ", ".join(f"{states[state]} {state}" for state in order)
    held = f" ({held_back} of them only held back)" if held_back else ""
    total = count(states.total() - classes, "op")
    if classes:
        total += f" and {classes} {'class' if classes == 1 else 'classes'}"
    return f"{total}: {parts}{held}."
