"""An op as the ported C++ registers it."""

from __future__ import annotations

import re
from typing import NamedTuple

from migrator.api import Port, Registration, Token, code_tokens, lex, read_all, string_value
from migrator_rules.lift.determinism.outline import bodies_round

ARROW = re.compile(r"\)\s*->")  # the end of the arguments


class Schema(NamedTuple):
    path: str
    strings: list[tuple[Token, int]]  # the literals that spell it, each with its offset in the file

    @property
    def text(self) -> str:
        return "".join(string_value(token.text) for token, _ in self.strings)

    @property
    def ends_in_keywords(self) -> bool:
        return bool(re.search(r"[(,]\s*\*\s*,", self.text))

    @property
    def parameters(self) -> list[tuple[str, str]]:
        """The name and the default, or "", of each."""
        listed = ARROW.split(self.text)[0].partition("(")[2]
        return re.findall(r"(\w+)\s*(?:=\s*(\[[^\]]*\]|[^,]+))?(?:,(?![^(]*\))|$)", listed)


def registered_now(port: Port) -> list[Registration]:
    """With places in the rewritten text."""
    project = port.project
    paths = [path for path in project.code if port.workspace.exists(path)]
    readable = [path for path in paths if path not in project.unreadable]
    own = {each.path for each in project.registrations}
    found = read_all(readable, port.workspace.read, project.module_of)
    return sorted((each for each in found if each.path in own), key=lambda each: each.path)


def name_now(port: Port, kernel: Registration) -> str:
    """The op's full name. A pybind function gets its namespace only as it is ported."""
    now = registered_now(port)
    names = [each.op for each in now if (each.path, each.name) == (kernel.path, kernel.name)]
    return kernel.op if kernel.op in names or not names else names[0]


def cpp_callers(port: Port, op: str) -> list[tuple[str, str]]:
    """The file and the name of each C++ function that calls the op through the dispatcher."""
    call = re.compile(rf'(call_dispatcher|call_op|findSchema\w*)\s*\(\s*"{re.escape(op)}"')
    callers = []
    for path in port.project.code:
        text = port.project.text(path)
        for found in call.finditer(text) if op in text else ():
            run = lex(text).code
            callers += [(path, x.name) for x in bodies_round(run, run.index_at(found.start()))[:1]]
    return callers


def schemas_of(port: Port, op: str) -> list[Schema]:
    """One for each overload."""
    found = []
    for each in registered_now(port):
        if each.op == op and each.kind == "def":
            tokens = code_tokens(port.workspace.read(each.path)[each.start : each.end])
            end = next((at for at, token in enumerate(tokens) if token.text == ","), None)
            strings = [(x, each.start + x.start) for x in tokens[:end] if x.kind == "string"]
            found.append(Schema(each.path, strings))
    return found
