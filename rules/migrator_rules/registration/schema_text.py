"""Writes inferred schemas and dispatch keys into the C++, once the project has settled them."""

from __future__ import annotations

import dataclasses
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from migrator.api import Finding, Port, Rewrite, compose, lex, merge, quote
from migrator_rules.registration.definitions import Inferred, KeySlot, Registering

_LINE_WIDTH = 80
_CONTINUATION = "    "
_AROUND_SCHEMA = len('m.def("");')


class Settled(NamedTuple):
    """What project rules have decided about the inferred ops so far."""

    schemas: Mapping[Inferred, str]
    keys: Mapping[Inferred, str]


def write_registrations(port: Port, old: Settled | None, new: Settled) -> Iterator[Rewrite]:
    """Composes each registering file again. `old` is what the workspace holds, if not the fixes."""
    original = port.project.workspace.original
    for path in sorted({code.span.path for code in port.facts(Registering)}):
        fixes = [f for f in port.findings if any(edit.span.path == path for edit in f.edits)]
        before, after = (
            compose([_with(settled, f, port) if settled else f for f in fixes], original).texts[
                path
            ]
            for settled in (old, new)
        )
        yield Rewrite(path, merge(before, [port.workspace.read(path), after]))


def _with(settled: Settled, finding: Finding, port: Port) -> Finding:
    codes = {fact.span: fact for fact in finding.facts if isinstance(fact, Registering)}
    edits = (
        edit._replace(text=_text(codes[edit.span], settled, port)) if edit.span in codes else edit
        for edit in finding.edits
    )
    return dataclasses.replace(finding, edits=tuple(edits))


def _text(code: Registering, settled: Settled, port: Port) -> str:
    source = lex(port.project.text(code.span.path))
    margin = len(source.indent(code.span.start))
    text = ""
    for part in code.parts:
        if isinstance(part, str):
            text += port.support.renamed(part)
        elif isinstance(part, KeySlot):
            text += f"{quote(settled.keys[part.op])}, " if part.op in settled.keys else ""
        elif source.directive_at(code.span.start):
            text += quote(settled.schemas[part])
        else:
            line = text.rpartition("\n")[2]
            indent = " " * (len(line) - len(line.lstrip()))
            text += _literals(settled.schemas[part], margin, indent)
    return text


def _literals(schema: str, margin: int, indent: str) -> str:
    """A long schema becomes a literal for each line. The engine adds `margin` to each line."""
    if margin + len(indent) + len(schema) + _AROUND_SCHEMA <= _LINE_WIDTH:
        return quote(schema)
    indent += _CONTINUATION
    lines = textwrap.wrap(
        re.sub(r"(?<!,) ", "\0", schema),  # break only after a comma
        _LINE_WIDTH - margin - len(indent) - len('"");'),
        break_long_words=False,
        break_on_hyphens=False,
    )
    lines = [f"{line} " for line in lines[:-1]] + lines[-1:]
    return "".join(f"\n{indent}{quote(line.replace(chr(0), ' '))}" for line in lines)
