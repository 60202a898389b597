"""Classifies the expressions of one file as calls of ops, registrations, or ops handed on."""

from __future__ import annotations

import re
from collections.abc import Iterator

import libcst as cst
from libcst.helpers import get_full_name_for_node

from migrator.core.workspace import Workspace
from migrator.python.names import OpUse
from migrator.python.scopes import UNKNOWN_TEXT, Meaning, Scopes

_OP = re.compile(r"torch\.ops\.(\w+|\0)\.(\w+)(\.\w+)?")
_OP_STRING = re.compile(r"(?:([\w\0]*)::|\0)?(\w+)(?:\.\w+)?(?:\(.*)?", re.DOTALL)
# A registering function, or a dispatch key, has the role of the first word that its name holds.
_ROLES = {
    "compositei": "kernel",
    "compositee": "kernel",
    "autograd": "autograd",
    "autocast": "autocast",
    "fake": "fake",
    "meta": "fake",
    "abstract": "fake",
    "vmap": "vmap",
    "define": "define",
    "custom_op": "define",
    "kernel": "kernel",
    "impl": "kernel",
    "register": "other",
}
_NOT_OPS = ("load_library", "import_module", "loaded_libraries")
_MAKE_NO_CALL = ("builtins.hasattr", "builtins.getattr", "builtins.isinstance")


def read_uses(workspace: Workspace, path: str, text: str) -> list[OpUse]:
    try:
        scopes = Scopes(workspace, path, text, {})
    except (cst.ParserSyntaxError, RecursionError):
        return []
    calls = [node for node in scopes.parents if isinstance(node, cst.Call)]
    registered = {call: list(_registrations(scopes, call)) for call in calls}
    uses = [use for found in registered.values() for use in found]
    for node in scopes.parents:
        if isinstance(node, cst.Name | cst.Attribute | cst.Call):
            uses += _calls_and_values(scopes, node, registered)
    return sorted(set(uses), key=lambda use: (use.extent, use))


def _op_of(meaning: Meaning) -> str:
    found = _OP.fullmatch(meaning.text) if meaning.kind == "name" else None
    if not found or found[1] in _NOT_OPS or (found[3] or "").startswith("._"):
        return ""
    return f"{found[1].strip(UNKNOWN_TEXT)}::{found[2]}"


def _use(scopes: Scopes, op: str, role: str, node: cst.CSTNode, function: str) -> OpUse:
    start, end = scopes.places[node].start, scopes.places[node].end
    extent = (start.line, start.column), (end.line, end.column)
    return OpUse(op, role, scopes.path, start.line, function, extent)


def _calls_and_values(
    scopes: Scopes, node: cst.BaseExpression, registered: dict[cst.Call, list[OpUse]]
) -> Iterator[OpUse]:
    parent = scopes.parents[node]
    if _is_only_named(scopes, node, parent):
        return
    if isinstance(parent, cst.Arg) and isinstance(call := scopes.parents[parent], cst.Call):
        callees = scopes.meanings(call.func, {})
        if registered[call] or any(callee.text in _MAKE_NO_CALL for callee in callees):
            return
    function = scopes.function_of(node)
    name = function.name.value if function else ""
    for op in filter(None, map(_op_of, scopes.meanings(node, {}))):
        if isinstance(parent, cst.Call):
            yield _use(scopes, op, "call", parent, name)
        else:
            yield _use(scopes, op, "value", node, name)


def _is_only_named(scopes: Scopes, node: cst.CSTNode, parent: cst.CSTNode) -> bool:
    """True if the node is part of a longer name, or is bound to a name that can be followed."""
    if isinstance(parent, cst.Assign | cst.AnnAssign) and parent.value is node:
        target = parent.targets[0].target if isinstance(parent, cst.Assign) else parent.target
        in_class = isinstance(
            scopes.parents.get(scopes.parents[scopes.parents[parent]]), cst.ClassDef
        )
        name = get_full_name_for_node(target) or ""
        is_own_attribute = isinstance(target, cst.Attribute) and re.fullmatch(r"self\.\w+", name)
        return (isinstance(target, cst.Name) and not in_class) or bool(is_own_attribute)
    naming = cst.Attribute | cst.AssignTarget | cst.AnnAssign | cst.ImportAlias | cst.AsName
    return isinstance(parent, naming) or getattr(parent, "keyword", None) is node


def _registrations(scopes: Scopes, call: cst.Call) -> Iterator[OpUse]:
    """A function outside torch counts by its name, as projects wrap torch's in their own."""
    callees = scopes.meanings(call.func, {})
    names = [x.node.name.value if x.node else x.text for x in callees if x.kind == "name" or x.node]
    name = names[0] if names else get_full_name_for_node(call.func) or ""
    role = _role(name.rpartition(".")[2])
    is_other_torch = name.startswith("torch.") and not re.search(r"library|\._", name)
    if not role or not call.args or is_other_torch or any(map(_op_of, callees)):
        return
    owners = scopes.meanings(call.func.value, {}) if isinstance(call.func, cst.Attribute) else []
    library = next((owner for owner in owners if owner.kind == "library"), Meaning("", ""))
    given = [scopes.meanings(argument.value, {}) for argument in call.args]
    first = next((at for at, found in enumerate(given[:2]) if _ops_named(found, "")), None)
    if first is None:
        return
    rest = [meaning for found in given[first + 1 :] for meaning in found]
    if name.endswith("impl"):
        keys = [meaning.text for meaning in rest if meaning.kind == "string"] or [library.key]
        falls_through = any(meaning.text.endswith(".fallthrough_kernel") for meaning in rest)
        role = "other" if falls_through else _role(keys[0]) or role
    functions = [x.node for x in rest if x.node and x.text == scopes.path]
    named = [x.node.name.value for x in rest if x.node]
    parent = scopes.parents[call]
    if isinstance(parent, cst.Decorator):
        decorated = scopes.parents[parent]
        functions += [decorated] if isinstance(decorated, cst.FunctionDef) else []
    elif isinstance(parent, cst.Call) and parent.args:
        functions += [x.node for x in scopes.meanings(parent.args[0].value, {}) if x.node]
    named += [function.name.value for function in functions]
    lines = tuple(scopes.places[x].start.line for x in functions if x in scopes.places)
    for op in _ops_named(given[first], library.text):
        if role != "other" or not op.startswith("::"):
            use = _use(scopes, op, role, call, named[0] if named else "")
            yield use._replace(definitions=lines)


def _role(name: str) -> str:
    return next((role for word, role in _ROLES.items() if word in name.lower()), "")


def _ops_named(meanings: list[Meaning], namespace: str) -> list[str]:
    ops = []
    for meaning in meanings:
        found = _OP_STRING.fullmatch(meaning.text) if meaning.kind == "string" else None
        if found:
            owner = found[1] or namespace
            ops.append(f"{'' if UNKNOWN_TEXT in owner else owner}::{found[2]}")
        elif op := _op_of(meaning):
            ops.append(op)
    return ops
