"""An op as the ported C++ registers it."""

from __future__ import annotations

import re
from typing import NamedTuple

from migrator.api import (
    Port,
    Registration,
    Token,
    code_tokens,
    lex,
    parse_schema,
    read_all,
    string_value,
)
from migrator_rules.lift.determinism.outline import enclosing_bodies

ARROW = re.compile(r"\)\s*->")  # the end of the arguments


class SpelledSchema(NamedTuple):
    path: str
    strings: list[tuple[Token, int]]  # the literals that spell it, each with its offset in the file

    @property
    def text(self) -> str:
        return "".join(string_value(token.text) for token, _ in self.strings)

    @property
    def ends_in_keywords(self) -> bool:
        parsed = parse_schema(self.text)
        return bool(parsed and any(argument.is_keyword_only for argument in parsed.arguments))

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """The name and the default, or "", of each."""
        parsed = parse_schema(self.text)
        return [(x.name, x.default or "") for x in parsed.arguments] if parsed else []


def registered_now(port: Port) -> list[Registration]:
    """With places in the rewritten text."""
    project = port.project
    paths = [path for path in project.code if port.workspace.exists(path)]
    readable = [path for path in paths if path not in project.unreadable]
    own = {entry.path for entry in project.registrations}
    found = read_all(readable, port.workspace.read, project.module_of)
    return sorted((entry for entry in found if entry.path in own), key=lambda entry: entry.path)


def name_now(port: Port, kernel: Registration) -> str:
    """The op's full name. A pybind function gets its namespace only as it is ported."""
    now = registered_now(port)
    names = [entry.op for entry in now if (entry.path, entry.name) == (kernel.path, kernel.name)]
    return kernel.op if kernel.op in names or not names else names[0]


def cpp_callers(port: Port, op: str) -> list[tuple[str, str]]:
    """The file and the name of each C++ function that calls the op through the dispatcher."""
    call = re.compile(
        rf'(call_dispatcher|(call|dispatch)_op|findSchema\w*)\s*\(\s*"{re.escape(op)}"'
    )
    callers = []
    for path in port.project.code:
        text = port.project.text(path)
        for found in call.finditer(text) if op in text else ():
            run = lex(text).code
            callers += [
                (path, x.name) for x in enclosing_bodies(run, run.index_at(found.start()))[:1]
            ]
    return callers


def schemas_of(port: Port, op: str) -> list[SpelledSchema]:
    """One for each overload."""
    found = []
    for entry in registered_now(port):
        if entry.op == op and entry.kind == "def":
            tokens = code_tokens(port.workspace.read(entry.path)[entry.start : entry.end])
            end = next((at for at, token in enumerate(tokens) if token.text == ","), None)
            strings = [(x, entry.start + x.start) for x in tokens[:end] if x.kind == "string"]
            found.append(SpelledSchema(entry.path, strings))
    return found
