"""The groupings of an outcome that every format shares."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from migrator.core.outcome import (
    FileChange,
    Holder,
    Level,
    Message,
    ModuleForm,
    OpStatus,
    Outcome,
    State,
)
from migrator.output.report.layout import some

_OPS_SHOWN = 3
_BACKEND_ORDER = {"cpu": 0, "cuda": 1, "mps": 2}


@dataclass(frozen=True)
class Group:
    """One finding, with every place at which it was made and the ops that it holds up."""

    rule: str
    text: str
    advice: str
    places: tuple[str, ...]
    ops: tuple[str, ...] = ()
    freed: tuple[str, ...] = ()  # those of `ops` that nothing else blocks


def place(message: Message) -> str:
    return f"{message.path}:{message.line}" if message.line > 0 else message.path


def grouped(messages: Iterable[Message], ops: Iterable[OpStatus] = ()) -> list[Group]:
    """Repeats stand once. Findings that hold up more of `ops` come first."""
    places: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for message in sorted(messages, key=lambda each: (each.rule, each.path, each.line)):
        places[_wording(message)][place(message)] = None
    held: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for status in ops:
        for message in status.blockers:
            held[_wording(message)].add(status.op)
    causes = Counter(op for names in held.values() for op in names)
    groups = []
    for wording, where in places.items():
        names = tuple(sorted(held[wording]))
        freed = tuple(op for op in names if causes[op] == 1)
        groups.append(Group(*wording, tuple(filter(None, where)), names, freed))
    return sorted(groups, key=lambda group: -len(group.ops))


def _wording(message: Message) -> tuple[str, str, str]:
    return message.rule, message.text, message.advice


def at_level(outcome: Outcome, level: Level) -> list[Message]:
    """A change in behaviour that several rules report counts under the first of them."""
    messages = [message for message in outcome.messages if message.level is level]
    if level is not Level.CHANGE:
        return messages
    first = {
        message.text: message.rule
        for message in sorted(messages, key=lambda x: x.rule, reverse=True)
    }
    return [replace(message, rule=first[message.text]) for message in messages]


def blockers(outcome: Outcome) -> list[Group]:
    of_ops = (message for status in outcome.ops for message in status.blockers)
    return grouped({*outcome.blockers, *of_ops}, outcome.ops)


def rule_counts(outcome: Outcome) -> list[tuple[str, int]]:
    counts = Counter(message.rule for message in at_level(outcome, Level.FIX))
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def in_backend_order(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (_BACKEND_ORDER.get(name, 3), name))


def op_table(outcome: Outcome) -> tuple[list[str], dict[str, dict[str, State]]]:
    """The backends in use, and each op's state on those that it has."""
    rows: dict[str, dict[str, State]] = defaultdict(dict)
    for status in sorted(outcome.ops, key=lambda each: each.op):
        rows[status.op][status.backend] = status.state
    return in_backend_order(status.backend for status in outcome.ops), dict(rows)


def ops_in(outcome: Outcome, state: State) -> list[str]:
    """Each op in that state, as `name (cpu, cuda)`."""
    backends, rows = op_table(outcome)
    found = {op: [name for name in backends if row.get(name) is state] for op, row in rows.items()}
    return [f"{op} ({', '.join(names)})" for op, names in found.items() if names]


def ported_names(outcome: Outcome) -> list[str]:
    """For a title: the ops that this run ports, asked for or not, without their namespace."""
    ported = (status for status in outcome.ops if status.state is State.AUTOMATIC)
    return sorted(
        {op.split("::")[-1] for result in ported for op in (result.op, *result.moves_with)}
    )


def tied_ops(outcome: Outcome, state: State) -> list[tuple[str, ...]]:
    """Sets of ops in that state which share source files, and so can only move together."""
    tied = {
        frozenset((status.op, *status.moves_with))
        for status in outcome.ops
        if status.state is state and status.moves_with
    }
    return sorted(tuple(sorted(ops)) for ops in tied if not any(ops < other for other in tied))


def held_back(outcome: Outcome) -> set[str]:
    """The blocked ops whose own code can be ported."""
    return {status.op for status in outcome.ops if status.is_held_back}


def blocked_groups(outcome: Outcome) -> list[tuple[tuple[str, ...], list[Holder]]]:
    """Each set of blocked ops that move together, with the code that holds back some of them."""
    groups = tied_ops(outcome, State.BLOCKED)
    groups += [(op,) for op in sorted(held_back(outcome).difference(*groups))]
    held = [status for status in outcome.ops if status.is_held_back]
    return [(ops, sorted({x for s in held if s.op in ops for x in s.held_by})) for ops in groups]


def describe_holder(holder: Holder) -> str:
    where = f"`{holder.symbol}` in {holder.path}" if holder.symbol else holder.path
    return f"{where} ({some(holder.ops, _OPS_SHOWN)})" if holder.ops else where


def describe_modules(outcome: Outcome) -> list[str]:
    """Modules that fare alike share one description."""
    alike: dict[ModuleForm, list[str]] = defaultdict(list)
    for module in outcome.modules:
        alike[replace(module, module="")].append(module.module)
    return [
        describe_module(replace(form, module="Each of " * (len(names) > 1) + ", ".join(names)))
        for form, names in alike.items()
    ]


def describe_module(module: ModuleForm) -> str:
    form = "becomes ops" if module.form == "ops" else "stays a pybind11 module"
    wheel = "it does not tie the wheel to one Python (abi3)"
    wheel = wheel if module.form == "ops" else "it needs a wheel for each Python (cp3xx)"
    return f"{module.module} {form}: {module.reason}. From torch {module.release}, {wheel}."


def floors(outcome: Outcome) -> list[tuple[str, str, str]]:
    """Rows of backends, release and reason; backends that agree on both share one."""
    backends: dict[tuple[str, str], list[str]] = defaultdict(list)
    for floor in outcome.floors:
        backends[str(floor.release), floor.reason].append(floor.backend)
    return [(", ".join(in_backend_order(names)), *key) for key, names in backends.items()]


def action(change: FileChange) -> str:
    if change.before is None:
        return "added"
    return "removed" if change.after is None else "edited"


def from_checkout(outcome: Outcome, path: str) -> str:
    """The path from the current folder if the project lies in it, as code hosts expect."""
    root, here = outcome.root.resolve(), Path.cwd().resolve()
    if not root.is_relative_to(here):
        return path
    return Path(os.path.normpath(root.relative_to(here) / path)).as_posix()
