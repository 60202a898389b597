"""Turns a read of the determinism setting into a trailing argument of the op.

The stable ABI has no `globalContext()`. Each function on the way from the op's kernels to the read
gains a parameter, the schema gains an argument, and each Python call of the op fills it in. Fake
kernels and other Python functions that are registered for the op accept it.

Before:

    int64_t count(const at::Tensor& x) {
      const bool ordered = at::globalContext().deterministicAlgorithms();

After:

    int64_t count(const torch::stable::Tensor& x, bool deterministic_algorithms) {
      const bool ordered = deterministic_algorithms;

    torch.ops.reads.count(
        x,
        deterministic_algorithms=torch.are_deterministic_algorithms_enabled(),
    )
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from migrator.api import (
    Call,
    Finding,
    MigrateError,
    Phase,
    Port,
    Rewrite,
    Span,
    Unit,
    change,
    fix,
    manual,
    on_call,
    on_project,
    replace,
    rewrites_between,
    span_of,
)
from migrator_rules.lift.determinism.conditions import FLAGS
from migrator_rules.lift.determinism.in_place import call_python, can_call_python
from migrator_rules.lift.determinism.passing import Passing
from migrator_rules.lift.determinism.python_argument import fill_in
from migrator_rules.lift.determinism.schemas import ARROW, SpelledSchema, cpp_callers, schemas_of
from migrator_rules.lift.python_uses import Scripts


class Read(NamedTuple):
    flag: str
    place: Span


def _stand_in(flag: str) -> str:
    """Holds the parameter's place until the whole project has been searched for a free name."""
    return f"migrate_pass_{flag}_from_python"


@on_call(*(f"at::Context::{flag}" for flag in FLAGS))
def mark_read(call: Call, unit: Unit) -> Iterator[Finding]:
    if can_call_python(call, unit):
        yield call_python(call, FLAGS[call.name].removesuffix("()"), result="bool")
        return
    yield fix(replace(call, _stand_in(call.name)), facts=[Read(call.name, span_of(call))])


@on_project(Phase.PYTHON)
def pass_from_python(port: Port) -> Iterator[Finding | Rewrite]:
    draft = dataclasses.replace(port, workspace=port.workspace.fork())
    for flag, python in FLAGS.items():
        reads = [read for read in port.facts(Read) if read.flag == flag]
        if not reads:
            continue
        passing, scripts = Passing(draft, _free_name(port, flag)), Scripts(port, draft.workspace)
        advice = f"Give the op a bool argument for {python}, and pass it down to this read."
        for read in reads:
            try:
                yield from _pass_to(read, passing, scripts)
            except MigrateError as cause:
                yield manual(read.place, f"this setting cannot come from Python: {cause}", advice)
        passing.save()
        scripts.save()
    yield from rewrites_between(port.workspace, draft.workspace)


def _free_name(port: Port, flag: str) -> str:
    stem = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", flag)
    texts = [port.project.text(path) for path in port.project.code]
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(x for x in names if not any(x in t and re.search(rf"\b{x}\b", t) for t in texts))


def _pass_to(read: Read, passing: Passing, scripts: Scripts) -> Iterator[Finding]:
    port, path, known = passing.port, read.place.path, set(passing.ops)
    for found in re.finditer(_stand_in(read.flag), port.workspace.read(path)):
        passing.splices[path].add((*found.span(), passing.name))
        passing.supply(path, found.start())
        if not passing.ops:
            raise MigrateError("no registered op reaches it")
    for op in sorted(passing.ops - known):
        for caller, _ in cpp_callers(port, op):
            raise MigrateError(f"{caller} calls {op} from C++, where the setting cannot be read")
        schemas = schemas_of(port, op)
        if len(schemas) != 1:
            raise MigrateError(f"{op} has overloads, or no schema in the C++")
        _extend_schema(schemas[0], passing)
        calls = list(fill_in(scripts, op, schemas[0], passing.name, FLAGS[read.flag]))
        is_public = any(x.op == op and x.kind != "pybind" for x in port.project.registrations)
        if not calls and not is_public:
            raise MigrateError(f"the Python function that calls {op} was not found")
        yield from calls
        text = (
            f"{op} has a new last argument, `{passing.name}`, which this project's Python fills "
            "in; a call from elsewhere that leaves it out runs as if determinism were off"
        )
        if is_public:
            yield change(read.place, text)


def _extend_schema(schema: SpelledSchema, passing: Passing) -> None:
    spelled = [
        (character, offset + index)
        for token, offset in schema.strings
        for index, character in enumerate(token.text)
        if token.text.index('"') < index < len(token.text) - 1
    ]
    text = "".join(character for character, _ in spelled)
    close = ARROW.search(text)
    if not close:
        raise MigrateError(f"the schema in {schema.path} is not written out")
    comma = ", " if schema.parameters else ""
    place = spelled[close.start()][1]
    passing.splices[schema.path].add((place, place, f"{comma}bool {passing.name}=False"))
