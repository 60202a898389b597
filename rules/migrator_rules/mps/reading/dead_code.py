"""The code that only built a shader's source or found its file, once that is in a header."""

from __future__ import annotations

import re
from collections.abc import Iterable

from migrator.api import Node, Span, Unit, bare_code
from migrator_rules.mps.reading.flow import ValueFlow, flow_of, is_exported, is_local
from migrator_rules.mps.reading.objc import type_name
from migrator_rules.mps.reading.statements import effects, inside, with_comment

_PLAIN_TYPE = re.compile(
    r"NS(String|URL|Bundle|FileManager|Data) \*|dispatch_data_s \*|(unsigned )?char( \*|\[\d*\])"
    r"|std::(basic_(string|ifstream|o?stringstream)\b.*|(__fs::)?filesystem::path)"
)
_FAILURE_TEST = re.compile(
    r"[!()\[\].:]|::|[!=]=|nil|nullptr|NULL|0|is_open|good|fail|empty|length|exists|std|fs"
    r"|filesystem|NSFileManager|defaultManager|fileExistsAtPath"
)
_GIVES_UP = re.compile(
    r"(throw\b|(TORCH_CHECK\s*\(\s*false|AT_ERROR)\b)[^;]*;\s*}?$|return\s*(nil|false)?\s*;\s*}?$"
)


def lasting_effects(node: Node, flow: ValueFlow) -> list[Node]:
    """The parts of an expression that do more than work out a string or a path."""
    return [effect for effect in effects(node) if not _only_computes(effect, flow)]


def _only_computes(effect: Node, flow: ValueFlow) -> bool:
    function = flow.body(effect.call) if effect.call else None
    if function is None or not _PLAIN_TYPE.fullmatch(type_name(effect)):
        return False
    for node in flow.reached_from(effect):
        variable = flow.variable(node) if node.kind.endswith("REF_EXPR") else None
        if variable and not variable.function and flow.writes(variable):
            return False
        if node.call and node.call.callee.in_project and not flow.body(node.call):
            return False
    return True


def dead_code(dropped: Iterable[Node], unit: Unit) -> list[Span]:
    """The variables, functions and macros that only the dropped expressions need."""
    flow, roots = flow_of(unit), list(dropped)
    gone = [node.span for node in roots if node.span and not lasting_effects(node, flow)]
    candidates = _feeders(roots, unit)
    while True:
        removed = [span for spans in candidates.values() for span in spans]
        needed = [item for item in candidates if not _is_unused(item, gone + removed, flow)]
        if not needed:
            break
        for item in needed:
            del candidates[item]
    removed += _unused_macros(gone + removed, unit)
    return [a for a in set(removed) if not any(a != b and b.covers(a) for b in removed)]


def _feeders(roots: list[Node], unit: Unit) -> dict[Node, list[Span]]:
    """Each variable or function that the roots need, with the text that would go with it."""
    flow, pending = flow_of(unit), list(roots)
    found: dict[Node, list[Span]] = {}
    while pending:
        for node in pending.pop().walk():
            item = (node.call and flow.body(node.call)) or flow.variable(node)
            if item is None or item in found or is_exported(item):
                continue
            if item.kind == "FUNCTION_DECL" and item.file == unit.path and item.span:
                found[item] = [with_comment(item, unit)]
                pending.append(item)
            elif own := _own_statements(item, unit):
                found[item] = [with_comment(item, unit), *filter(None, own.values())]
                pending += [item, *own]
    return found


def _own_statements(variable: Node, unit: Unit) -> dict[Node, Span | None]:
    """A plain variable's declaration, and the statements that only fill it or check it."""
    flow = flow_of(unit)
    is_here = variable.function or variable.file == unit.path
    if variable.kind != "VAR_DECL" or not is_here or not _PLAIN_TYPE.fullmatch(type_name(variable)):
        return {}
    if not variable.statement or lasting_effects(variable, flow):
        return {}
    own: dict[Node, Span | None] = {variable: None}
    for use in flow.uses(variable):
        statement = next((node for node in (use, *use.ancestors()) if node.statement), use)
        if _fills(statement, use, flow):
            own[statement] = statement.statement
        elif is_local(variable) and (check := _check_of(use, unit)):
            own[use] = check
    return own


def _fills(statement: Node, use: Node, flow: ValueFlow) -> bool:
    """Whether the statement is `v = x`, `v += x`, `v << x` or `v.close()`, and nothing more."""
    named = (node for node in statement.walk() if node.kind == "DECL_REF_EXPR")
    first = next((node for node in named if flow.variable(node)), None)
    name = statement.bare.name.removeprefix("operator")
    operands = [part for child in statement.bare.children for part in lasting_effects(child, flow)]
    return first == use and name in ("=", "+=", "<<", "close") and not operands


def _check_of(use: Node, unit: Unit) -> Span | None:
    """The statement that gives up if the variable is empty, or if its file is missing."""
    if use.anchor is None:
        return None
    run, at = unit.source(use.anchor.path).locate(use.anchor.start)
    first = last = at
    while _FAILURE_TEST.fullmatch(run.text(first - 1)):
        first -= 1
    opener, keyword = first, run.text(first - 1)
    if run.text(opener) != "(" or not (keyword == "if" or "CHECK" in keyword):
        return None
    while last + 1 < run.skip(opener) and _FAILURE_TEST.fullmatch(run.text(last + 1)):
        last += 1
    if last + 1 != run.skip(opener) and run.text(last + 1) != ",":
        return None
    if keyword != "if":
        name = run.tokens[opener - 1]
        return unit.macros_in(Span(use.anchor.path, name.start, name.end), keyword)[0].statement
    guard = next(node for node in use.ancestors() if node.kind == "IF_STMT")
    whole = guard.statement if len(guard.children) == 2 else None
    return whole if whole and _GIVES_UP.search(bare_code(unit.text(whole))) else None


def _is_unused(item: Node, gone: list[Span], flow: ValueFlow) -> bool:
    if item.kind == "VAR_DECL":
        return all(inside(use, gone) for use in flow.uses(item))
    namesakes = (node for node in flow.nodes if node.name == item.name)
    mentions = (node for node in namesakes if node.kind in ("DECL_REF_EXPR", "FUNCTION_DECL"))
    return all(inside(node, gone) for node in mentions)


def is_mentioned(name: str, gone: list[Span], paths: Iterable[str], unit: Unit) -> bool:
    """Whether one of the files spells the name outside the ranges that go."""
    mentions = (macro.anchor for path in paths for macro in unit.macros_of(path, name))
    return any(not any(span.covers(mention) for span in gone) for mention in mentions)


def _unused_macros(gone: list[Span], unit: Unit) -> list[Span]:
    found: list[Span] = []
    for line in reversed(unit.source(unit.path).macros):
        is_dropped = is_mentioned(line.macro, [], [unit.path], unit)
        if is_dropped and not is_mentioned(line.macro, gone + found, unit.files, unit):
            found += [] if line.depth else [Span(unit.path, line.start, line.end)]
    return found
