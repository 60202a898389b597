"""Follows each tensor, pointer and accessor from its variable to where it ends up.

A *handle* is a value through which a tensor's memory can be reached. Any other value on the way is
a *place* in that memory, such as `p[i]`. The order of statements is ignored, and a use that is not
understood counts as a write.
"""

from __future__ import annotations

import re

from migrator.api import FUNCTIONS, Call, Node, Type, Unit, span_of
from migrator_rules.aten.ops.schema import catalog
from migrator_rules.registration.flow_graph import RETURNED, WRITTEN, DataFlow, Edge, parameter

_HANDLE = re.compile(r"\bat::Tensor(Base)?\b|Accessor|\*|\[")
_READ_ONLY = re.compile(r"const [\w: <>]+\*|.*Accessor\w*<(c10::\w+<long>, )?const .*")
_TRANSPARENT = ("PAREN_EXPR", "ARRAY_SUBSCRIPT_EXPR", "CONDITIONAL_OPERATOR")
_ENDS = ("CXX_UNARY_EXPR", "COMPOUND_STMT", "IF_STMT", "FOR_STMT", "WHILE_STMT", "DO_STMT")
_ATEN = ("at::", "c10::", "torch::")
# By their schemas these make a new tensor, yet they may hand back their argument or a view of it.
_MAY_ALIAS = re.compile(
    r"type_as|\w*dropout\w*|\w*_?(to_dense|conj_physical|dequantize)|atleast_\dd|broadcast_\w+"
    r"|meshgrid|einsum|sum_to_size|data|cartesian_prod|\w*unsafe\w*|index|pad|diff"
)
_READS = re.compile(
    r"std::(accumulate|inner_product|(min|max)(_element)?|equal|find\w*|count\w*|\w+_bound"
    r"|(all|any|none)_of|distance|move|forward|make_\w+|get|tie|operator[-+=!<>]+)"
)
_WRITES_LAST = ("std::copy", "std::copy_n")


def is_handle(type_: Type) -> bool:
    return bool(_HANDLE.search(type_.name))


def _can_write(type_: Type) -> bool:
    if is_handle(type_):
        return "at::Tensor" in type_.name or not _READ_ONLY.fullmatch(type_.name)
    return type_.is_reference and not type_.is_const


def _variable(declaration: Node) -> str:
    """The instantiations of a template share their variables."""
    return f"{declaration.file}:{declaration.cursor.location.offset}:{declaration.name}"


def _is_local(declaration: Node) -> bool:
    return declaration.kind == "PARM_DECL" or (
        declaration.kind == "VAR_DECL"
        and declaration.cursor.linkage.name == "NO_LINKAGE"
        and declaration.cursor.storage_class.name != "STATIC"
    )


def unseen_uses(unit: Unit) -> DataFlow:
    """A variable that an #if branch names counts as written, if no parse could take that branch."""
    edges = set()
    functions = (node for node in unit.walk() if node.kind in FUNCTIONS and node.span)
    for function in functions if unit.coverage.inactive else ():
        skipped = filter(span_of(function).covers, unit.coverage.inactive)
        if names := {name for branch in skipped for name in re.findall(r"\w+", unit.text(branch))}:
            named = (inner for inner in function.walk() if inner.kind in ("PARM_DECL", "VAR_DECL"))
            variables = (
                variable
                for variable in named
                if variable.name in names and _can_write(variable.type)
            )
            edges |= {Edge(_variable(variable), WRITTEN) for variable in variables}
    return DataFlow(tuple(sorted(edges)), (), ())


class Tracer:
    def __init__(self, unit: Unit) -> None:
        self._ops = catalog(unit.torch_include)
        self._edges: set[Edge] = set()
        self._assumed: set[Edge] = set()
        self._seen: set[str] = set()
        self._defined: set[str] = set()
        self._pending: list[Node] = []

    def trace(self, functions: list[Node]) -> DataFlow:
        """The functions, and all that they hand a tensor to."""
        self._pending = list(functions)
        while self._pending:
            function = self._pending.pop()
            key = function.cursor.get_usr()
            if key not in self._seen and (body := function.definition):
                self._seen.add(key)
                self._read(key, body)
        edges, assumed = tuple(sorted(self._edges)), tuple(sorted(self._assumed))
        return DataFlow(edges, tuple(sorted(self._defined)), assumed)

    def _read(self, key: str, body: Node) -> None:
        for index, param in enumerate(body.params):
            self._defined.add(parameter(key, index))
            self._edges.add(Edge(parameter(key, index), _variable(param)))
        for node in body.walk():
            target = node.declaration if node.kind == "DECL_REF_EXPR" else None
            if target and target.kind in ("PARM_DECL", "VAR_DECL"):
                if is_handle(target.type) or _can_write(target.type):
                    self._follow(_variable(target), node)

    def _follow(self, source: str, start: Node) -> None:
        node: Node | None = start
        while node and (parent := node.parent):
            if call := _enclosing_call(parent):
                source, node = self._into_call(source, node, call)
            else:
                node = self._step(source, node, parent)

    def _add(self, source: str, target: str) -> None:
        self._edges.add(Edge(source, target))

    def _escape(self, source: str, node: Node) -> None:
        if not is_handle(node.type) or _can_write(node.type):
            self._add(source, WRITTEN)

    def _step(self, source: str, node: Node, parent: Node) -> Node | None:
        """The expression that carries the value on, if one does."""
        kind = parent.kind
        if kind in (*_TRANSPARENT, "MEMBER_REF_EXPR"):
            return parent
        if kind == "UNEXPOSED_EXPR":
            # Around a place, this is the conversion that reads it.
            return parent if is_handle(parent.type) else None
        if kind.endswith("CAST_EXPR"):
            return self._cast(source, node, parent)
        if kind.endswith("_OPERATOR"):
            return self._operator(source, node, parent)
        if kind == "INIT_LIST_EXPR" and is_handle(parent.type):
            return parent
        if kind == "VAR_DECL" and _is_local(parent):
            self._add(source, _variable(parent))
        elif kind == "CXX_FOR_RANGE_STMT" and parent.children[0].kind == "VAR_DECL":
            self._add(source, _variable(parent.children[0]))
        elif kind == "RETURN_STMT" and not _is_in_lambda(parent):
            self._add(source, RETURNED)
        elif kind not in _ENDS and not (kind == "LAMBDA_EXPR" and not _renames_captures(parent)):
            self._escape(source, node)
        return None

    def _cast(self, source: str, node: Node, cast: Node) -> Node | None:
        if not is_handle(node.type) or is_handle(cast.type):
            return cast
        outer = cast.outermost.parent
        tests_alignment = outer and _operator_of(outer) in ("Rem", "And")
        if not (cast.type.is_bool or cast.type.kind == "VOID" or tests_alignment):
            self._escape(source, node)
        return None

    def _operator(self, source: str, node: Node, parent: Node) -> Node | None:
        is_left = parent.children[0] == node
        if _operator_of(parent) == "Assign" and not is_left:
            self._store(source, node, parent.children[0])
        if is_handle(node.type):
            return parent if is_handle(parent.type) or parent.kind == "UNARY_OPERATOR" else None
        if parent.kind == "UNARY_OPERATOR" and parent.type.is_pointer:
            return parent
        self._add(source, WRITTEN)  # a place that nothing read is assigned or incremented
        return None

    def _store(self, source: str, node: Node, into: Node) -> None:
        into = into.bare
        target = into.declaration if into.kind == "DECL_REF_EXPR" else None
        if target and _is_local(target) and not target.type.is_reference:
            self._add(source, _variable(target))
        else:
            self._escape(source, node)

    def _into_call(self, source: str, node: Node, parent: Node) -> tuple[str, Node | None]:
        call = parent.call
        if call is None or call.callee.kind not in FUNCTIONS:
            self._escape(source, node)
            return source, None
        index = next((at for at, argument in enumerate(call.args) if argument == node), None)
        if index is not None and _swaps_handles(call):
            self._store(source, node, call.args[1 - index])
            return source, None
        params = call.callee.params
        param = params[index] if index is not None and index < len(params) else None
        if call.callee.in_project and index is not None and param:
            return self._into_own(source, call, index, param), parent
        if self._writes(call, node, index, param):
            self._add(source, WRITTEN)
        elif index is not None and call.receiver and _changes_receiver(call):
            self._store(source, node, call.receiver)
        return source, parent if self._hands_on(call, index) else None

    def _into_own(self, source: str, call: Call, index: int, param: Node) -> str:
        """The value that stands for the call's result."""
        self._pending.append(call.callee)
        passed = parameter(call.callee.cursor.get_usr(), index)
        result = f"{source}>{call.node.cursor.location.offset}:{call.name}:{index}"
        self._add(source, passed)
        self._edges.add(Edge(source, result, gate=passed))
        self._assumed.add(Edge(passed, WRITTEN if _can_write(param.type) else RETURNED))
        if call.callee.cursor.is_virtual_method() and _can_write(param.type):
            self._add(source, WRITTEN)
        return result

    def _writes(self, call: Call, node: Node, index: int | None, param: Node | None) -> bool:
        """For a call of code that is not followed. Without an `index`, the node is the receiver."""
        if not is_handle(node.type) or call.callee.in_project:
            if index is None:
                return not call.callee.cursor.is_const_method()
            return param is None or _can_write(param.type)
        if "at::Tensor" in node.type.name and call.qualified.startswith(_ATEN):
            return _aten_writes(call, index, param)
        if index is None or call.form == "constructor" or _READS.fullmatch(call.qualified):
            return False
        if call.qualified in _WRITES_LAST:
            return index == len(call.args) - 1
        if call.receiver and call.qualified.startswith("std::") and call.operator != "()":
            return False
        return _can_write(param.type if param else node.type)

    def _hands_on(self, call: Call, index: int | None) -> bool:
        if not is_handle(call.type):
            return call.callee.result.is_reference and not call.callee.result.is_const
        if not call.qualified.startswith(_ATEN) or call.form in ("constructor", "conversion"):
            return True
        if call.operator:
            return call.operator in ("[]", "*", "->", "=") and not (
                call.operator == "*" and len(call.operands) == 2
            )
        schemas = self._ops.overloads(call.name.removesuffix("_out"))
        if not schemas or _MAY_ALIAS.fullmatch(call.name) or call.name.endswith("_out"):
            return True
        is_first = index is None or (index == 0 and call.receiver is None)
        return is_first and any(schema.is_view for schema in schemas)


def _aten_writes(call: Call, index: int | None, param: Node | None) -> bool:
    is_first = index is None or (index == 0 and call.receiver is None)
    if call.operator == "=":
        return is_first and call.callee.cursor.type.get_ref_qualifier().name == "RVALUE"
    if call.operator:
        return is_first and call.operator in ("+=", "-=", "*=", "/=", "&=", "|=", "^=")
    if is_first and re.search(r"[^_]_$|^set_data$", call.name):
        return True
    if param is None or call.form == "constructor":
        return False
    is_mutable = param.type.is_reference and not param.type.is_const
    return is_mutable or param.name in ("out", "running_mean", "running_var")


def _swaps_handles(call: Call) -> bool:
    """Whether it swaps two pointers or tensors, and so leaves their memory as it is."""
    is_swap = call.qualified == "std::swap" and len(call.args) == 2
    return is_swap and (call.args[0].type.is_pointer or call.args[0].type.is_tensor)


def _changes_receiver(call: Call) -> bool:
    """As `list.push_back(x)` and `y = x` do, which keep the value in their receiver."""
    copies_data = call.qualified.startswith("at::Tensor") and _aten_writes(call, None, None)
    return not call.callee.cursor.is_const_method() and not copies_data


def _enclosing_call(parent: Node) -> Node | None:
    """The call whose argument or receiver has that parent."""
    target = parent.declaration if parent.kind == "MEMBER_REF_EXPR" else None
    outer = parent.parent if target and target.kind in FUNCTIONS else parent
    return outer if outer and outer.kind == "CALL_EXPR" else None


def _operator_of(node: Node) -> str:
    return str(node.cursor.binary_operator.name) if node.kind == "BINARY_OPERATOR" else ""


def _is_in_lambda(node: Node) -> bool:
    return any(ancestor.kind == "LAMBDA_EXPR" for ancestor in node.ancestors())


def _renames_captures(closure: Node) -> bool:
    """Whether it has a capture such as `p = data`, whose variable the tree does not list."""
    captured = (child.declaration for child in closure.children if child.kind == "VARIABLE_REF")
    start = closure.cursor.location.offset
    return any(variable is None or variable.cursor.location.offset > start for variable in captured)
