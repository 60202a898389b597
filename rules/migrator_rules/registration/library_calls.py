"""What ATen, the standard library and other code outside the project do with a handle."""

from __future__ import annotations

import re

from migrator.api import Call, Node, Unit
from migrator_rules.aten.ops.schema import catalog
from migrator_rules.registration.flow_graph import LOST, WRITTEN
from migrator_rules.registration.handles import Handles, points_to_handles

_ATEN = ("at::", "c10::", "torch::")
# By their schemas these make a new tensor, yet they may hand back their argument or a view of it.
_MAY_ALIAS = re.compile(
    r"type_as|\w*dropout\w*|\w*_?(to_dense|conj_physical|dequantize)|atleast_\dd|broadcast_\w+"
    r"|meshgrid|einsum|sum_to_size|data|cartesian_prod|\w*unsafe\w*|index|pad|diff|cpu|cuda"
    r"|\w*sparse\w*"
)
_READS = re.compile(
    r"std::(accumulate|inner_product|(min|max)(_element)?|equal|find\w*|count\w*|\w+_bound"
    r"|(all|any|none)_of|distance|move|forward|make_(tuple|pair|optional)|get|tie|begin|end|next"
    r"|is_sorted|binary_search|operator[-+=!<>]+)|(at|torch)::from_blob|__ldg"
)
_COPIES_A_RANGE = re.compile(
    r"std::(vector|basic_string|(unordered_)?(multi)?set|deque|list)::(\1|assign|insert|append)"
)
_HAS_AN_OUTPUT = re.compile(r"std::(copy(_n|_if)?|move|transform|partial_sum|(in|ex)clusive_scan)")
# These hand a tensor to code that only the running program knows.
_CALLS_UNSEEN = re.compile(
    r"c10::(\w*OperatorHandle|Dispatcher|IValue|Dict)::.*|torch::(autograd|jit)::.*"
)
# By their bare names, which is all that a template tells. They write their first argument.
WRITES_FIRST = re.compile(
    r"mem(cpy|move|set)|(cuda|hip)Mem(cpy|set)\w*|(gpu|fast)?[aA]tomic[A-Z]\w*"
    r"|fill(_n)?|iota|(stable_|partial_)?sort|nth_element|reverse|rotate|swap"
)
_BINDS_TO_METAL = re.compile(r"at::native::mps::.*(setArg|mtl_set)\w*")


class LibraryCalls:
    """In each method, `index` is the handle's place among the arguments; None is the receiver."""

    def __init__(self, unit: Unit, handles: Handles) -> None:
        self._ops, self._handles = catalog(unit.torch_include), handles

    def end_of(self, call: Call, node: Node, index: int | None) -> str:
        """WRITTEN, LOST, or "" if the call leaves the memory as it is."""
        params, handles = call.callee.params, self._handles
        param = params[index] if index is not None and index < len(params) else None
        if handles.is_carrier(node.type):
            return "" if call.qualified in ("memset", "std::move", "std::forward") else LOST
        # The receiver of `p->f()` is what `p` points to.
        passed = (node.type.pointee or node.type) if index is None else node.type
        if not handles.is_handle(passed) or call.callee.in_project:
            if index is None:
                return "" if call.callee.cursor.is_const_method() else WRITTEN
            return self._if_writable(call, param, index)
        if _BINDS_TO_METAL.fullmatch(call.qualified) or _CALLS_UNSEEN.fullmatch(call.qualified):
            return LOST
        if "at::Tensor" in node.type.name and call.qualified.startswith(_ATEN):
            return WRITTEN if _aten_writes(call, index, param) else ""
        if index is None:
            return LOST if call.name == "swap" else ""
        if _HAS_AN_OUTPUT.fullmatch(call.qualified) and len(call.args) > 1:
            if points_to_handles(node.type):
                return LOST
            inputs = 3 if call.name == "transform" and len(call.args) == 5 else 2
            return "" if index < inputs else WRITTEN
        if _READS.fullmatch(call.qualified):
            return ""
        if call.form == "constructor" and handles.is_handle(call.type):
            return ""
        if call.receiver and call.qualified.startswith("std::") and call.operator != "()":
            if handles.is_handle(call.receiver.type.pointee or call.receiver.type):
                return ""  # It is kept in the receiver.
        if _COPIES_A_RANGE.fullmatch(call.qualified):
            return ""
        return self._if_writable(call, param or node, index)

    def _if_writable(self, call: Call, given: Node | None, index: int) -> str:
        if given and not self._handles.can_write(given.type):
            return ""
        is_known = WRITES_FIRST.fullmatch(call.name) and (index == 0 or call.name == "swap")
        return WRITTEN if is_known or (call.name, index) == ("Store", 0) else LOST

    def keeps_argument(self, call: Call, node: Node) -> bool:
        """Whether the receiver then holds it, as after `list.push_back(x)` or `y = x`."""
        holder = call.receiver.type if call.receiver else call.type
        if not all(map(self._handles.is_handle, (node.type, holder.pointee or holder))):
            return False
        if call.name in ("set_", "set_data") or call.qualified.startswith("c10::List"):
            return True  # These change their receiver, although they are const.
        copies_data = call.qualified.startswith("at::Tensor") and _aten_writes(call, None, None)
        return not (copies_data or call.callee.cursor.is_const_method())

    def hands_on(self, call: Call, index: int | None) -> bool:
        """Whether the result may reach the same memory."""
        if not self._handles.is_handle(call.type):
            return call.callee.result.is_reference and not call.callee.result.is_const
        if not call.qualified.startswith(_ATEN) or call.form in ("constructor", "conversion"):
            return True
        if call.operator:
            is_product = call.operator == "*" and len(call.operands) == 2
            return call.operator in ("[]", "*", "->", "=") and not is_product
        if call.name.endswith("_out"):
            return index == 0
        schemas = self._ops.overloads(call.name)
        if not schemas or _MAY_ALIAS.fullmatch(call.name) or call.name == "from_blob":
            return True
        return _is_first(call, index) and any(schema.is_view for schema in schemas)


def _is_first(call: Call, index: int | None) -> bool:
    return index is None or (index == 0 and call.receiver is None)


def _aten_writes(call: Call, index: int | None, param: Node | None) -> bool:
    is_first = _is_first(call, index)
    if call.operator == "=":
        return is_first and call.callee.cursor.type.get_ref_qualifier().name == "RVALUE"
    if call.operator:
        return is_first and call.operator in ("+=", "-=", "*=", "/=", "&=", "|=", "^=")
    if is_first and re.search(r"[^_]_$|^set_data$|^__i\w+__$", call.name):
        return True
    if param is None or call.form == "constructor":
        return False
    is_mutable = param.type.is_reference and not param.type.is_const
    return is_mutable or param.name in ("out", "running_mean", "running_var")


def swaps_handles(call: Call) -> bool:
    """Whether it swaps two pointers or tensors, and so leaves their memory as it is."""
    is_swap = call.qualified == "std::swap" and len(call.args) == 2
    return is_swap and (call.args[0].type.is_pointer or call.args[0].type.is_tensor)
