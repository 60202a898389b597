"""Leaves a tensor that is moved from undefined, as ATen does.

A stable tensor has no handle after a move, and any use of it would crash. A move stays as it is
where nothing can see the tensor afterwards. Tensors inside an optional, a tuple, an array or a
struct are treated alike.

Before:

    queue.push_back(std::move(pending));
    return pending.defined();

After:

    queue.push_back(std::exchange(pending, {}));
    return pending.defined();
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Node,
    Type,
    Unit,
    change,
    fix,
    on_call,
    on_node,
    replace,
)
from migrator_rules.tensor.syntax import LOOPS, enclosing_statement, is_generic

_HOLDERS = ("std::optional", "std::pair", "std::tuple", "std::array")
_MOVING_ALGORITHMS = ("make_move_iterator", "move_backward", "remove_if", "unique")
_ALWAYS_MOVES = ("push", "push_back", "push_front", "make_tuple", "make_pair", "make_optional")
_LEFT_WITHOUT_HANDLE = (
    "a tensor that was moved through a stored iterator, or as a private member of its class, "
    "must be assigned before it is used again; in ATen it was undefined"
)


class _OutOfReach(Exception):
    """The value holds a tensor that code outside its class cannot name."""


@on_call("std::move")
def moved_tensor(call: Call, unit: Unit) -> Iterator[Finding]:
    if len(call.args) == 1:
        yield from _keep_usable(call.node, call.args[0])
    else:
        yield from moved_by_algorithm(call, unit)


@on_node("CXX_STATIC_CAST_EXPR")
def moved_by_cast(cast: Node, unit: Unit) -> Iterator[Finding]:
    if cast.type.is_tensor and cast.span and cast.text.partition(">")[0].rstrip().endswith("&&"):
        yield from _keep_usable(cast, cast.children[-1])


@on_call(*(f"std::{name}" for name in _MOVING_ALGORITHMS))
def moved_by_algorithm(call: Call, unit: Unit) -> Iterator[Finding]:
    """The vector that the first iterator comes from is refilled at the end of the statement."""
    if not call.args or not _iterates_over_tensors(call.args[0].type):
        return
    user = call.node.outermost.parent
    if user and user.call and user.call.name == "erase":
        return
    calls = (node.call for node in call.args[0].walk() if node.call)
    source = next((inner for inner in calls if inner.name in ("begin", "end")), None)
    items = source.receiver if source else None
    is_kept = call.name == "make_move_iterator" and not (user and user.call)
    if (
        not items
        or items.type.template not in ("std::vector", "std::array")
        or is_kept
        or items.dereferenced
    ):
        yield change(call, _LEFT_WITHOUT_HANDLE)
    elif source and source.name == "begin" and _is_lvalue(items):
        yield fix(replace(items, f"stable_compat::Moving({items}).get()"))


@on_call("at::TensorBase::defined")
def private_member(call: Call, unit: Unit) -> Iterator[Finding]:
    """A private member is out of reach where its object is moved, so the test allows for that."""
    field = call.receiver.bare.declaration if call.receiver else None
    if field and field.kind == "FIELD_DECL" and field.cursor.access_specifier.name != "PUBLIC":
        if any("move" in unit.source(path).names for path in unit.files):
            yield fix(replace(call, f"{call.receiver}.get() && {call.receiver}.defined()"))


def _iterates_over_tensors(iterator: Type) -> bool:
    return "at::Tensor" in iterator.name and "vector<std::vector" not in iterator.name


def _keep_usable(move: Node, value: Node) -> Iterator[Finding]:
    if value.type.is_const or not _is_lvalue(value) or not _is_seen_afterwards(move, value):
        return
    consumer = _consumer(move, value)
    try:
        members = list(_tensor_members(value.type, "")) if consumer else []
    except _OutOfReach:
        yield change(move, _LEFT_WITHOUT_HANDLE)
        return
    if not consumer or not members:
        return
    arguments = str(value)
    if members != [""]:
        tied = ", ".join(f"it{member}" for member in members)
        arguments += f", [](auto& it) {{ return std::tie({tied}); }}"
    if not _always_moves(consumer, value) and not _may_die_in_statement(move, value):
        yield fix(replace(move, f"stable_compat::Moving({arguments}).get()"), preference=1)
    elif value.type.is_tensor and not is_generic(move):
        yield fix(replace(move, f"std::exchange({value}, {{}})"), includes=["<utility>"])
    else:
        yield fix(replace(move, f"stable_compat::move_out({arguments})"))


def _is_lvalue(value: Node) -> bool:
    node = value.bare
    if node.call:
        return bool(node.call.callee.result.raw.get_canonical().kind.name == "LVALUEREFERENCE")
    holder = next((child for child in node.children if child.is_expression), None)
    if node.kind == "MEMBER_REF_EXPR" and holder and not holder.type.is_pointer:
        return _is_lvalue(holder)
    return node.kind in (
        "DECL_REF_EXPR",
        "MEMBER_REF_EXPR",
        "ARRAY_SUBSCRIPT_EXPR",
        "UNARY_OPERATOR",
    )


def _is_seen_afterwards(move: Node, value: Node) -> bool:
    """False only for a local variable that nothing names or refers to once it is moved."""
    variable = value.bare.declaration if value.bare.kind == "DECL_REF_EXPR" else None
    function = move.function
    if not variable or not function or variable.kind not in ("VAR_DECL", "PARM_DECL"):
        return True
    if variable.type.is_reference or variable.cursor.storage_class.name == "STATIC":
        return True
    declared = next((node for node in function.walk() if node == variable), None)
    if declared is None:
        return True
    repeats = (node for node in move.ancestors() if node.kind in (*LOOPS, "LAMBDA_EXPR"))
    if any(node not in declared.ancestors() for node in repeats):
        return True
    statement, has_begun = enclosing_statement(move), function.kind == "CONSTRUCTOR"
    for node in function.walk():
        has_begun = has_begun or node == statement or node.kind == "LABEL_STMT"
        if node.kind == "DECL_REF_EXPR" and node.declaration == variable and node != value.bare:
            if has_begun or _may_keep_a_reference(node):
                return True
    return False


def _may_keep_a_reference(use: Node) -> bool:
    parent = use.outermost.parent
    if parent is None or any(node.kind == "LAMBDA_EXPR" for node in use.ancestors()):
        return True
    if parent.call:
        return parent.call.form == "constructor" or parent.call.qualified.startswith("std::")
    return parent.kind != "MEMBER_REF_EXPR" or not use.type.is_tensor


def _consumer(move: Node, value: Node) -> Node | None:
    """The expression that may move from the value. None if it only reads it, or if it is a
    function of the project, whose own moves are ported where they stand."""
    node = move
    while node.parent and node.parent.kind in ("UNEXPOSED_EXPR", "PAREN_EXPR"):
        node = node.parent
        if node.type.is_const:
            return None
    parent = node.parent
    if not parent or not parent.is_expression:
        return None
    if parent.kind == "MEMBER_REF_EXPR":
        return None if value.type.is_tensor else parent
    callee = parent.call.callee if parent.call else None
    if callee and callee.in_project and not callee.cursor.is_default_method():
        return parent if callee.cursor.specialized_template is not None else None
    return parent


def _always_moves(consumer: Node, value: Node) -> bool:
    call = consumer.call
    if call is None or (call.callee.in_project and not call.callee.cursor.is_default_method()):
        return False
    if call.name in ("emplace_back", "emplace_front") and call.receiver:
        return [item.name for item in call.receiver.type.arguments[:1]] == [value.type.name]
    return call.form == "constructor" or call.operator == "=" or call.name in _ALWAYS_MOVES


def _may_die_in_statement(move: Node, value: Node) -> bool:
    """As `items[0]` may in `items.emplace(end, std::move(items[0]))`."""
    if value.bare.kind == "DECL_REF_EXPR":
        return False
    names = ("DECL_REF_EXPR", "MEMBER_REF_EXPR")
    inside = set(value.walk())
    holders = {
        node.declaration for node in inside if node.kind in names and node.type.kind == "RECORD"
    }
    others = (node for node in enclosing_statement(move).walk() if node not in inside)
    return any(node.kind in names and node.declaration in holders for node in others)


def _tensor_members(held: Type, path: str) -> Iterator[str]:
    """The member accesses, such as ".state.sum", that lead to what the helpers can refill."""
    record = held.raw.get_canonical()
    if held.is_reference:
        return
    if held.is_tensor:
        yield path
    elif held.kind == "CONSTANTARRAY" or held.template in (*_HOLDERS, "std::variant"):
        items = [Type(record.element_type)] if held.kind == "CONSTANTARRAY" else held.arguments
        inner = {member for item in items for member in _tensor_members(item, "")}
        if inner - {""} or (inner and held.template == "std::variant"):
            raise _OutOfReach
        yield from [path] * len(inner)
    elif held.kind == "RECORD" and not held.name.startswith(("std::", "at::", "c10::", "torch::")):
        for part in (*record.get_bases(), *record.get_fields()):
            is_field = part.kind.name == "FIELD_DECL"
            inner_path = f"{path}.{part.spelling}" if is_field else path
            for member in _tensor_members(Type(part.type), inner_path):
                if part.access_specifier.name != "PUBLIC":
                    raise _OutOfReach
                yield member
