"""The results of `verify`: the rows that all formats share, and its own output."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import asdict

from migrator.core.verification import SLOWER, Difference, OpResult, Verdict, Verification
from migrator.output.report import github
from migrator.output.report.json_format import VERSION
from migrator.output.report.layout import count, page, section, some, table, wrap

AUDIT_HEAD = ("build", "library", "ABI", "unstable symbols", "needs torch")
REPLAY_HEAD = ("op", "backend", "result", "cases", "before", "after")


def audit_rows(verification: Verification) -> list[tuple[str, ...]]:
    return [
        (
            library.build,
            library.path,
            library.abi,
            str(library.unstable_symbols),
            library.min_torch or "-",
        )
        for library in verification.libraries
    ]


def replay_rows(verification: Verification) -> list[tuple[str, ...]]:
    return [
        (
            result.op,
            result.backend,
            result.verdict,
            str(result.cases or "-"),
            _time(result.before_us),
            _time(result.after_us) + " (slower)" * result.is_slower,
        )
        for result in verification.ops
    ]


def _time(microseconds: float | None) -> str:
    if microseconds is None:
        return "-"
    return f"{microseconds:.1f} us" if microseconds < 1000 else f"{microseconds / 1000:.2f} ms"


def label(result: OpResult) -> str:
    return f"{result.op} ({result.backend})"


def differences(verification: Verification) -> list[tuple[str, Difference]]:
    return [
        (label(result), difference)
        for result in verification.ops
        for difference in result.differences
    ]


def forced(verification: Verification) -> list[tuple[str, Difference]]:
    """A forced change stands once, with the ops that show it."""
    ops: dict[Difference, list[str]] = defaultdict(list)
    for result in verification.ops:
        for forced in result.forced:
            ops[Difference(forced.aspect, forced.before, forced.after)].append(label(result))
    return [(some(names, 4), change) for change, names in ops.items()]


def slowdowns(verification: Verification) -> list[str]:
    return [
        f"{label(result)} is {result.after_us / result.before_us:.1f} times slower: "
        f"{_time(result.after_us)} a call, against {_time(result.before_us)}"
        for result in verification.ops
        if result.is_slower and result.before_us and result.after_us
    ]


def notes(verification: Verification) -> list[str]:
    ops: dict[str, list[str]] = defaultdict(list)
    for result in verification.ops:
        tools = ", ".join(result.works_under)
        for note in (*result.notes, *[f"the port works under {tools}"] * bool(tools)):
            ops[note].append(label(result))
    shared = (f"{some(names, 2)}: {note}" for note, names in ops.items())
    return [*slowdowns(verification), *verification.notes, *shared]


def conclusion(verification: Verification) -> str:
    tally = ", ".join(f"{len(verification.having(verdict))} {verdict}" for verdict in Verdict)
    if verification.problems:
        tally += f"; {count(len(verification.problems), 'other problem')}"
    if slower := slowdowns(verification):
        tally += f"; {count(len(slower), 'op')} over {SLOWER} times slower"
    if verification.failed:
        return f"Failed: {tally}."
    if not verification.having(Verdict.SAME):
        return f"No behaviour was verified: {tally}."
    return f"No difference in what ran: {tally}."


def render(verification: Verification, format: str) -> str:
    if format == "json":
        head = {"version": VERSION, "view": "verify", "failed": verification.failed}
        return json.dumps(head | asdict(verification), indent=2) + "\n"
    if format == "github":
        changed = ("\n".join(_difference(*difference)) for difference in differences(verification))
        failures = [*verification.problems, *changed]
        lines = [
            github.annotation("error", failure, title="migrate verify") for failure in failures
        ]
        for slowdown in slowdowns(verification):
            lines.append(github.annotation("warning", slowdown, title="migrate verify"))
        lines.append(github.annotation("notice", conclusion(verification), title="migrate verify"))
        return "".join(lines)
    return _text(verification)


def _text(verification: Verification) -> str:
    audits, replays = audit_rows(verification), replay_rows(verification)
    return page(
        [
            [f"{verification.after} against {verification.before}, on torch {verification.torch}"],
            section("Audit", table([AUDIT_HEAD, *audits]) if audits else []),
            section(
                "Replay, with time per call", table([REPLAY_HEAD, *replays]) if replays else []
            ),
            section("Forced by the stable ABI", _listed(forced(verification))),
            section("Notes", _bullets(notes(verification))),
            section("Differences", _listed(differences(verification))),
            section("Problems", _bullets(list(verification.problems))),
            [conclusion(verification)],
        ]
    )


def _bullets(texts: list[str]) -> list[str]:
    return [line for text in texts for line in wrap(text, "- ")]


def _listed(found: list[tuple[str, Difference]]) -> list[str]:
    return [line for pair in found for line in _difference(*pair)]


def _difference(where: str, difference: Difference) -> list[str]:
    case = f", {difference.case}" if difference.case else ""
    return [
        *wrap(f"{difference.aspect}: {where}{case}", "- "),
        *wrap(difference.before, "  before: "),
        *wrap(difference.after, "  after:  "),
        *([f"  script: {difference.script}"] if difference.script else []),
    ]
