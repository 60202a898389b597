"""Takes a shorter route than `select` to an element that a number is read from or stored in.

It applies in loops, and with `--fast-calls` everywhere. The helpers fall back on `select` for a
negative or bad index, and for a tensor without plain memory. A store is changed only in a tensor
that the function made from sizes, whose strides no trace can vary.

Before:

    total += x[i][j].item<float>();

After:

    total += stable_compat::item<float>(stable_compat::element_to_read(x, i, j));
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, change, fix, on_call, replace
from migrator_rules.aten import differences
from migrator_rules.aten.call_in_loop import repeats
from migrator_rules.aten.calls import is_discarded
from migrator_rules.aten.raw_buffer import is_written_once
from migrator_rules.aten.sequencing import must_come_first
from migrator_rules.aten.spelling import as_argument
from migrator_rules.tensor.definedness import definedness

_SIZED_FACTORY = re.compile(r"(at|torch)::(empty|zeros|ones|full)")
# These can give a tensor the strides of another.
_RESTRIDES = re.compile(r"resize|\bset_|_outf?\b")


@on_call("at::Tensor::operator[]", "at::Tensor::select")
def element_access(call: Call, unit: Unit) -> Iterator[Finding]:
    user = _user_of(call) if _index_of(call) and (unit.fast_calls or repeats(call.node)) else None
    if user is None or not is_written_once(user, unit):
        return
    tensor, indices = _read_chain(call)
    whole = call.span
    is_plain = whole and all(part.span and whole.covers(part.span) for part in (tensor, *indices))
    if not is_plain or not _keeps_its_order(tensor, indices, unit):
        return
    if user.qualified == "at::Tensor::item":
        name = "element_to_read"
    elif len(indices) > 1 and _stores_a_number(user) and _is_made_from_sizes(tensor, unit):
        name = "element_to_write"
    else:
        return
    listed = ", ".join(as_argument(part, call) for part in (tensor, *indices))
    yield fix(replace(call, f"stable_compat::{name}({listed})"), preference=2)
    yield change(call, differences.INNER_ERROR)


def _index_of(call: Call | None) -> Node | None:
    """The integer `i` of `x[i]` or `x.select(0, i)`."""
    if call is None or call.qualified not in ("at::Tensor::operator[]", "at::Tensor::select"):
        return None
    is_first_dim = call.operator or call.args[0].bare.value == 0
    return call.args[-1] if is_first_dim and call.args[-1].type.is_integer else None


def _read_chain(call: Call) -> tuple[Node, list[Node]]:
    tensor, inner = call.operands[0], call.operands[0].bare.call
    if inner and _index_of(inner):
        tensor, earlier = _read_chain(inner)
        return tensor, [*earlier, call.args[-1]]
    return tensor, [call.args[-1]]


def _user_of(call: Call) -> Call | None:
    """The method or operator whose receiver the call is."""
    outer = call.node.outermost.parent
    outer = outer.parent if outer and outer.kind == "MEMBER_REF_EXPR" else outer
    user = outer.call if outer else None
    return user if user and user.receiver and user.receiver.bare == call.node else None


def _keeps_its_order(tensor: Node, indices: list[Node], unit: Unit) -> bool:
    """The later indices are now evaluated before the first step, which may throw."""
    if must_come_first(tensor, indices, unit) or must_come_first(indices[0], indices[1:], unit):
        return False
    return not any(map(_may_have_an_effect, indices[1:]))


def _may_have_an_effect(index: Node) -> bool:
    has_call = any(node.kind == "CALL_EXPR" for node in index.walk())
    return has_call or not index.span or bool(re.search(r"\+\+|--|=", index.text))


def _stores_a_number(user: Call) -> bool:
    is_store = user.operator == "=" and user.args[0].type.name == "c10::Scalar"
    return is_store and is_discarded(user)


def _is_made_from_sizes(tensor: Node, unit: Unit) -> bool:
    variable = tensor.bare.declaration if tensor.bare.kind == "DECL_REF_EXPR" else None
    value = variable.initializer if variable and variable.kind == "VAR_DECL" else None
    factory, function = value.bare.call if value else None, tensor.function
    return bool(
        variable
        and factory
        and _SIZED_FACTORY.fullmatch(factory.qualified)
        and definedness(unit).keeps_its_value(variable)
        and function
        and not _RESTRIDES.search(function.children[-1].text)
    )
