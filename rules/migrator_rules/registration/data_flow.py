"""Follows each tensor, pointer and accessor from its variable to where it ends up.

The order of statements is ignored, and a use that is not understood counts as a write.
"""

from __future__ import annotations

import re

from migrator.api import FUNCTIONS, Call, Node, Unit, span_of
from migrator_rules.registration import library_calls, syntax, template_flow
from migrator_rules.registration.flow_builder import FlowBuilder, flow_key
from migrator_rules.registration.flow_graph import (
    LOST,
    RESULT,
    THIS,
    WRITTEN,
    DataFlow,
    Edge,
    exit_of,
)
from migrator_rules.registration.handles import Handles, is_dependent, name_of, points_to_handles
from migrator_rules.registration.metal_buffers import is_only_read
from migrator_rules.registration.variables import (
    Variables,
    in_any_version,
    is_local,
    owner_of,
    this_of,
)

_TRANSPARENT = ("PAREN_EXPR", "ARRAY_SUBSCRIPT_EXPR", "CONDITIONAL_OPERATOR")
_SAME_BUFFER = ("contents", "newBufferWithBytesNoCopy:length:options:deallocator:")
Step = tuple[str, Node | None]  # a value, and the expression that carries it on, if one does


def unseen_uses(unit: Unit) -> DataFlow:
    """A variable that an #if branch names counts as written, if no parse could take that branch."""
    lost, handles = set(), Handles(unit)
    functions = (node for node in unit.walk() if node.kind in FUNCTIONS and node.span)
    for function in functions if unit.coverage.inactive else ():
        skipped = filter(span_of(function).covers, unit.coverage.inactive)
        if names := {name for branch in skipped for name in re.findall(r"\w+", unit.text(branch))}:
            declared = (x for x in function.walk() if x.kind in ("PARM_DECL", "VAR_DECL"))
            named = [x for x in declared if x.name in names and handles.can_write(x.type)]
            lost |= {this_of(function), *map(name_of, named), *map(in_any_version, named)}
    return DataFlow(tuple(Edge(value, LOST) for value in sorted(lost)), (), ())


def trace(functions: list[Node], unit: Unit, handles: Handles) -> DataFlow:
    """The functions, and all that they hand a tensor to."""
    flow, library = FlowBuilder(unit, handles), library_calls.LibraryCalls(unit, handles)
    for body in flow.bodies(functions):
        _Tracer(body, unit, flow, library).read()
    return flow.finished()


class _Tracer:
    """Reads one function."""

    def __init__(
        self, function: Node, unit: Unit, flow: FlowBuilder, library: library_calls.LibraryCalls
    ) -> None:
        self._function, self._unit, self._flow, self._library = function, unit, flow, library
        self._types, self._add = flow.handles, flow.add
        self._variables = Variables(function, flow.handles)

    def read(self) -> None:
        this = this_of(self._function)
        for node in self._function.walk():
            if node.kind == "DECL_REF_EXPR" and (target := node.declaration):
                if self._is_own_variable(target) and self._types.is_followed(target.type):
                    value = self._variables.at(node, target)
                    if value != name_of(target):
                        self._add(value, in_any_version(target))
                    self._follow(value, node)
            elif node.kind == "CXX_THIS_EXPR":
                self._follow(this, node)
            elif node.kind == "MEMBER_REF_EXPR" and not owner_of(node):
                if call := syntax.enclosing_call(node):
                    self._follow(*self._into_method(this, call))
                else:
                    self._follow(*self._into_field(this, node))

    def _is_own_variable(self, target: Node) -> bool:
        """What a lambda captures is followed with the function around it."""
        if target.kind not in ("PARM_DECL", "VAR_DECL"):
            return False
        function = self._function
        is_closure = function.owner is not None and "(lambda" in function.owner.type.name
        is_earlier = target.cursor.location.offset < function.cursor.location.offset
        return not (is_closure and is_earlier and is_local(target))

    def _follow(self, source: str, node: Node | None) -> None:
        while node and (parent := node.parent):
            call = syntax.enclosing_call(parent)
            if self._is_untyped(node, parent):
                self._in_template(source, node)
                return
            if is_only_read(node, parent, self._unit):
                return
            if call:
                source, node = self._into_call(source, node, call)
            elif parent.kind == "MEMBER_REF_EXPR" and self._types.is_carrier(node.type):
                source, node = self._into_field(source, parent)
            elif parent.kind == "INIT_LIST_EXPR" and self._types.is_carrier(parent.type):
                source, node = self._into_aggregate(source, node, parent)
            else:
                node = self._step(source, node, parent)

    def _is_untyped(self, node: Node, parent: Node) -> bool:
        has_type = parent.is_expression or parent.kind == "VAR_DECL"
        is_untyped = is_dependent(node.type) or (has_type and is_dependent(parent.type))
        is_member = parent.kind == "MEMBER_REF_EXPR" and parent.declaration is not None
        return is_untyped and not is_member and not self._types.is_carrier(node.type)

    def _in_template(self, source: str, node: Node) -> None:
        type_ = node.type
        if self._types.is_handle(type_) and not (type_.is_pointer and type_.name.count("*") == 1):
            self._escape(source, node)
            return
        match template_flow.destination(node, knows_cub=self._flow.knows_cub):
            case template_flow.Passed(call, position, is_pointer, end):
                if end is None or self._flow.callees(call):
                    self._into_unresolved(source, node, call, position, is_handle=is_pointer)
                if end:
                    self._add(source, end)
            case template_flow.Stored(into) if into.kind == "VAR_DECL":
                self._add(source, name_of(into) if is_local(into) else LOST)
            case template_flow.Stored(into) if into.type.is_pointer:
                self._store(source, node, into)
            case end if end:
                self._add(source, WRITTEN if end == WRITTEN else LOST)

    def _escape(self, source: str, node: Node) -> None:
        if not self._types.is_handle(node.type) or self._types.can_write(node.type):
            self._add(source, LOST)

    def _step(self, source: str, node: Node, parent: Node) -> Node | None:
        kind, is_handle = parent.kind, self._types.is_handle(parent.type)
        if kind == "MEMBER_REF_EXPR":
            return None if "TensorInfo<" in node.type.name and parent.name != "data" else parent
        if kind in _TRANSPARENT or (kind == "OBJC_MESSAGE_EXPR" and parent.name in _SAME_BUFFER):
            return parent
        if kind == "UNEXPOSED_EXPR" and parent.children[0].kind == "MEMBER_REF":
            self._designated(source, node, parent)
            return None
        if kind == "UNEXPOSED_EXPR" and not is_handle:
            return self._converted(source, node, parent)
        if kind == "UNEXPOSED_EXPR" or kind.endswith("CAST_EXPR"):
            return self._cast(source, node, parent)
        if kind.endswith("_OPERATOR"):
            return self._operator(source, node, parent)
        if kind == "INIT_LIST_EXPR" and is_handle and not self._types.is_carrier(node.type):
            return parent
        if kind == "VAR_DECL" and is_local(parent):
            self._add(source, name_of(parent))
        elif kind == "CXX_FOR_RANGE_STMT" and parent.children[0].kind == "VAR_DECL":
            self._add(source, name_of(parent.children[0]))
        elif kind == "RETURN_STMT" and not syntax.is_in_lambda(parent):
            self._add(source, exit_of(flow_key(self._function), RESULT))
        elif kind == "CONSTRUCTOR":
            field = parent.children[parent.children.index(node) - 1].declaration
            self._store_in_field(source, node, self._variables.holder(None), field)
        elif not syntax.drops_value(parent):
            self._escape(source, node)
        return None

    def _converted(self, source: str, node: Node, parent: Node) -> Node | None:
        """For what libclang does not name, if it gives no handle. Mostly that reads a place."""
        is_handle = self._types.is_handle(node.type)
        if len(parent.children) > 1 or (is_handle and not parent.type.is_bool):
            self._escape(source, node)  # as by an atomic builtin, or a structured binding
        elif not is_handle and node.type.kind == parent.type.kind == "RECORD":
            return parent  # the same object, as const or as its base class
        elif not is_handle and syntax.is_bound_to_reference(parent):
            return parent  # the same place, after the temporaries that led to it
        return None

    def _cast(self, source: str, node: Node, cast: Node) -> Node | None:
        outer, types = cast.outermost.parent, self._types
        if not types.is_handle(node.type):
            return cast
        if types.is_handle(cast.type) and self._keeps_structure(node, cast):
            return cast
        is_cleared = outer and outer.kind == "CALL_EXPR" and outer.name == "memset"
        is_harmless = is_cleared if types.is_carrier(node.type) else syntax.is_alignment_test(outer)
        if not (cast.type.is_bool or cast.type.kind == "VOID" or is_harmless):
            self._escape(source, node)
        return None

    def _keeps_structure(self, node: Node, cast: Node) -> bool:
        """Whether the handles that the value holds can still be told after the cast."""
        before, after = node.type, cast.type
        if self._types.is_carrier(before) != self._types.is_carrier(after):
            return False
        if self._types.is_carrier(before):
            is_checked = cast.kind not in ("CXX_REINTERPRET_CAST_EXPR", "CSTYLE_CAST_EXPR")
            return is_checked or (before.pointee or before).name == (after.pointee or after).name
        return not after.is_pointer or points_to_handles(before) == points_to_handles(after)

    def _operator(self, source: str, node: Node, parent: Node) -> Node | None:
        if syntax.operator_of(parent) == "Assign" and parent.children[0] != node:
            self._store(source, node, parent.children[0])
        if self._types.is_handle(node.type):
            is_handle = self._types.is_handle(parent.type)
            is_place = parent.kind == "UNARY_OPERATOR" or "PtrMem" in syntax.operator_of(parent)
            return parent if is_handle or is_place else None
        if parent.kind == "UNARY_OPERATOR" and parent.type.is_pointer:
            return parent
        self._add(source, WRITTEN)  # a place that nothing read is assigned or incremented
        return None

    def _store(self, source: str, node: Node, into: Node) -> None:
        into = into.bare
        if into.kind == "ARRAY_SUBSCRIPT_EXPR" and syntax.is_local_array(into.children[0].bare):
            into = into.children[0].bare
        target = into.declaration if into.kind.endswith("_REF_EXPR") else None
        if target and target.kind == "FIELD_DECL" and not target.type.is_reference:
            self._store_in_field(source, node, self._variables.holder(owner_of(into)), target)
        elif target and is_local(target) and not target.type.is_reference:
            if self._types.is_followed(target.type):
                self._add(source, self._variables.at(into, target))
        else:
            self._escape(source, node)

    def _store_in_field(
        self, source: str, node: Node, holder: str | None, field: Node | None
    ) -> None:
        if holder and field and field.kind == "FIELD_DECL":
            self._add(source, holder, stores=self._label(field))
        else:
            self._escape(source, node)

    def _label(self, field: Node) -> str:
        """The fields of a struct inside another count as the outer one's.

        Only the name tells a field, since two sources may each have their own copy of a struct.
        """
        return "" if self._types.is_carrier(field.type) else field.name

    def _into_field(self, source: str, member: Node) -> Step:
        field = member.declaration
        if field is None:
            self._add(source, LOST)
        if field is None or field.kind != "FIELD_DECL" or not self._types.is_followed(field.type):
            return source, None
        user = member.outermost.parent
        pointee = user.type.pointee if user and user.kind == "UNARY_OPERATOR" else None
        # A field's address leads to the others too, as in `(&s.first)[1]`.
        label = "" if pointee and pointee.name == field.type.name else self._label(field)
        self._add(source, value := f"{source}.{field.name}", loads=label)
        return value, member

    def _into_aggregate(self, source: str, node: Node, listed: Node) -> Step:
        """`Params{a, b}`. Braces that are left out would shift the fields."""
        fields, position = self._types.fields(listed.type), listed.children.index(node)
        pairs = zip(fields[: position + 1], listed.children, strict=False)
        is_shifted = any(syntax.may_lack_braces(field, value) for field, value in pairs)
        is_plain = position < len(fields) and not is_shifted and not self._types.bases(listed.type)
        value = name_of(listed)
        self._store_in_field(source, node, value, fields[position] if is_plain else None)
        return value, listed

    def _designated(self, source: str, node: Node, item: Node) -> None:
        """`Params{.a = a}`."""
        listed = item.parent
        is_plain = listed and len(item.children) == 2 and self._types.is_carrier(listed.type)
        holder = name_of(listed) if listed and is_plain else None
        self._store_in_field(source, node, holder, item.children[0].declaration)
        if holder:
            self._follow(holder, listed)

    def _into_call(self, source: str, node: Node, parent: Node) -> Step:
        call, arguments = parent.call, template_flow.arguments_of(parent)
        if call is None:
            position = arguments.index(node) if node in arguments else -1
            is_handle = self._types.is_handle(node.type)
            self._into_unresolved(source, node, parent, position, is_handle=is_handle)
            return source, None
        index = next((at for at, argument in enumerate(call.args) if argument == node), None)
        is_carrier = self._types.is_carrier(node.type)
        if index is not None and library_calls.swaps_handles(call):
            self._store(source, node, call.args[1 - index])
            return source, None
        if is_carrier and syntax.is_plain_copy(call):
            if index is not None and call.receiver:
                self._add(source, self._variables.holder(call.receiver) or LOST)
            return source, parent
        if call.callee.in_project and index is None and is_carrier:
            return self._into_method(source, parent)
        if call.callee.in_project and index is not None and index < len(call.callee.params):
            return self._into_own(source, call, index)
        if end := self._library.end_of(call, node, index):
            self._add(source, end)
        elif index is not None and call.receiver and self._library.keeps_argument(call, node):
            if call.receiver.type.is_pointer:
                self._add(source, LOST)
            else:
                self._store(source, node, call.receiver)
        return source, parent if self._library.hands_on(call, index) else None

    def _into_method(self, source: str, parent: Node) -> Step:
        if parent.call and parent.call.callee.in_project:
            return self._into_own(source, parent.call, THIS)
        self._add(source, LOST)
        return source, None

    def _into_own(self, source: str, call: Call, index: int | str) -> Step:
        result = f"{source}>{call.node.cursor.location.offset}:{call.name}:{index}"
        exits = self._exits(call.callee, call.args) | {RESULT: result}
        if call.form == "constructor":
            exits[THIS] = result if self._types.is_carrier(call.type) else LOST
        elif call.callee.kind != "FUNCTION_DECL":
            exits[THIS] = self._variables.holder(call.receiver) or LOST
        self._flow.call(source, call.callee, index, exits)
        goes_on = self._types.is_followed(call.type) or call.callee.result.is_reference
        return result, call.node if goes_on else None

    def _into_unresolved(
        self, source: str, node: Node, call: Node, position: int, *, is_handle: bool
    ) -> None:
        """A call through a function pointer, or one that a template's arguments decide."""
        callees = [x for x in self._flow.callees(call) if position < len(x.params)]
        if not callees or position < 0:
            self._escape(source, node)
            return
        for callee in callees:
            type_, types = callee.params[position].type, self._types
            is_disguised = is_handle and not (types.is_handle(type_) or type_.is_bool)
            if is_disguised or types.is_carrier(node.type) != types.is_carrier(type_):
                self._escape(source, node)
            elif types.is_followed(type_):
                exits = self._exits(callee, template_flow.arguments_of(call))
                self._flow.call(source, callee, position, exits | {RESULT: LOST})

    def _exits(self, callee: Node, arguments: list[Node]) -> dict[int | str, str]:
        """The variable behind each struct that the callee may store a value in."""
        pairs = enumerate(zip(callee.params, arguments, strict=False))
        shared = ((at, x) for at, (param, x) in pairs if self._flow.is_shared_struct(param))
        return {at: self._variables.holder(argument) or LOST for at, argument in shared}
