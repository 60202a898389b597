"""The Python statements that alert. They read back too, so that a later run can widen them."""

from __future__ import annotations

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from migrator.api.python import PythonFile, dotted
from migrator_rules.lift.determinism.conditions import ENABLED

ALERT = "torch._prims_common.alert_not_deterministic"
NOT_SCRIPTED = "not torch.jit.is_scripting()"
_INDENT = "    "


class Gate(NamedTuple):
    name: str
    tensor: str  # the argument whose device decides
    conditions: tuple[str, ...]
    device: str  # "" for every device
    comment: tuple[str, ...] = ()  # the lines that stood above the C++ alert


def place_gates(file: PythonFile, statement: ast.stmt, gates: list[Gate], scripted: bool) -> None:
    """Puts the gates before the statement, merged with those that an earlier run put there."""
    block = next(
        field
        for _, field in ast.iter_fields(file.parents[statement])
        if isinstance(field, list) and statement in field
    )
    earlier: list[ast.stmt] = []
    for before in reversed(block[: block.index(statement)]):
        if not (found := _read(file, before)):
            break
        earlier.insert(0, before)
        gates = [*gates, *found]
    room = file.width - len(file.indent(statement).expandtabs(4)) - len(_INDENT) * scripted
    lines = [line for text in _written(gates, room) for line in text.split("\n")]
    code = "\n".join([f"if {NOT_SCRIPTED}:", *(_INDENT + x for x in lines)] if scripted else lines)
    for old in earlier:
        file.replace(old, code if old is earlier[0] else "")
    if not earlier:
        file.insert_before(statement, code)
    for module in ("torch", "math", "ctypes"):
        if re.search(rf"(?<![\w.\"]){module}\.\w", code):
            file.require_import(module)


def _written(gates: Iterable[Gate], room: int) -> Iterable[str]:
    devices: dict[Gate, set[str]] = defaultdict(set)
    comments: dict[Gate, dict[str, None]] = defaultdict(dict)
    for gate in sorted(gates):
        shared = gate._replace(device="", comment=())
        devices[shared].add(gate.device)
        comments[shared] |= dict.fromkeys(gate.comment)
    for gate, kinds in sorted(devices.items()):
        # The setting comes first, so that torch.compile need not decide a condition on sizes.
        tests = [ENABLED, *gate.conditions] if gate.conditions else []
        if "" not in kinds:
            listed = ", ".join(map(json.dumps, sorted(kinds)))
            test = f"in ({listed})" if len(kinds) > 1 else f"== {listed}"
            tests.insert(0, f"{gate.tensor}.device.type {test}")
        tests = tests or ([ENABLED] if comments[gate] else [])
        body = [*(f"#{line}" for line in comments[gate]), f"{ALERT}({json.dumps(gate.name)})"]
        head = f"if {' and '.join(tests)}:"
        if len(head) > room:
            head = f"if (\n{_INDENT}" + f"\n{_INDENT}and ".join(tests) + "\n):"
        yield f"\n{_INDENT}".join([head, *body] if tests else body)


def as_part(condition: ast.expr) -> str:
    """The text of a condition, fit to stand beside `and`."""
    text = ast.unparse(condition)
    if '"' not in text and "\\" not in text:
        text = text.replace("'", '"')
    return f"({text})" if isinstance(condition, ast.BoolOp | ast.IfExp) else text


def _read(file: PythonFile, statement: ast.stmt) -> list[Gate]:
    match statement:
        case ast.Expr(ast.Call(callee, [ast.Constant(str(name))])) if dotted(callee) == ALERT:
            return [Gate(name, "", (), "")]
        case ast.If(test, body, []):
            inner = [_read(file, nested) for nested in body]
            if all(inner) and ast.unparse(test) == NOT_SCRIPTED:
                return [gate for found in inner for gate in found]
            if len(body) == 1 and inner[0] and isinstance(body[0], ast.Expr):
                comment = tuple(re.findall(r"(?m)(?:^\s*|  )#(.*)", file.source(statement)))
                return [x._replace(comment=comment) for x in _read_tests(inner[0][0].name, test)]
    return []


def _read_tests(name: str, test: ast.expr) -> list[Gate]:
    joined = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And)
    parts = list(map(as_part, test.values if isinstance(test, ast.BoolOp) and joined else [test]))
    device = re.fullmatch(r'(.+)\.device\.type (?:== "\w+"|in \(("\w+",? ?)+\))', parts[0])
    conditions = tuple(part for part in parts[bool(device) :] if part != ENABLED)
    kinds = re.findall(r'"(\w+)"', parts[0][device.end(1) :]) if device else [""]
    return [Gate(name, device[1] if device else "", conditions, kind) for kind in kinds]
