"""Questions that the data flow asks about the shape of the code."""

from __future__ import annotations

from migrator.api import FUNCTIONS, Call, Node

_ENDS = ("CXX_UNARY_EXPR", "COMPOUND_STMT", "IF_STMT", "FOR_STMT", "WHILE_STMT", "DO_STMT")
_PAGE = 4096


def is_plain_copy(call: Call) -> bool:
    """Whether the compiler writes this copy or move of a struct."""
    is_copy = call.form == "constructor" or call.operator == "="
    return is_copy and bool(call.callee.cursor.is_default_method())


def may_lack_braces(field: Node, value: Node) -> bool:
    is_aggregate = field.type.kind in ("RECORD", "CONSTANTARRAY") and not field.type.is_tensor
    return is_aggregate and value.kind != "INIT_LIST_EXPR" and value.type.name != field.type.name


def enclosing_call(parent: Node) -> Node | None:
    """The call whose argument or receiver has that parent."""
    target = parent.declaration if parent.kind == "MEMBER_REF_EXPR" else None
    outer = parent.parent if target and target.kind in FUNCTIONS else parent
    return outer if outer and outer.kind == "CALL_EXPR" else None


def operator_of(node: Node) -> str:
    return str(node.cursor.binary_operator.name) if node.kind == "BINARY_OPERATOR" else ""


def is_alignment_test(node: Node | None) -> bool:
    """`address & mask` may also round the address down, to be used as a pointer again."""
    if node is None or operator_of(node) != "And":
        return node is not None and operator_of(node) == "Rem"
    user, mask = node.outermost.parent, node.children[1].value
    is_compared = user is not None and operator_of(user) in ("EQ", "NE")
    return is_compared or (mask is not None and 0 <= mask < _PAGE)


def is_bound_to_reference(value: Node) -> bool:
    user = value.parent
    if user is not None and user.kind == "RETURN_STMT":
        owner = next(x for x in user.ancestors() if x.kind in (*FUNCTIONS, "LAMBDA_EXPR"))
        called = call_operators(owner) if owner.kind == "LAMBDA_EXPR" else [owner]
        return any(function.result.is_reference for function in called)
    if user is not None and user.kind == "CONSTRUCTOR":
        user = user.children[user.children.index(value) - 1].declaration
    return user is not None and user.kind in ("VAR_DECL", "FIELD_DECL") and user.type.is_reference


def call_operators(closure: Node) -> list[Node]:
    members = closure.tree.children(closure.cursor.type.get_declaration())
    return [Node(closure.tree, x) for x in members if x.spelling == "operator()"]


def is_local_array(name: Node) -> bool:
    variable = name.declaration if name.kind == "DECL_REF_EXPR" else None
    return bool(variable and variable.kind == "VAR_DECL" and variable.type.kind == "CONSTANTARRAY")


def drops_value(parent: Node) -> bool:
    if parent.kind == "LAMBDA_EXPR":
        return not _renames_captures(parent)
    outer = parent.parent
    has_value = outer is not None and outer.kind == "StmtExpr" and outer.type.kind != "VOID"
    return parent.kind in _ENDS and not has_value


def is_in_lambda(node: Node) -> bool:
    return any(ancestor.kind == "LAMBDA_EXPR" for ancestor in node.ancestors())


def _renames_captures(closure: Node) -> bool:
    """Whether it has a capture such as `p = data`, whose variable the tree does not list."""
    captured = (child.declaration for child in closure.children if child.kind == "VARIABLE_REF")
    start = closure.cursor.location.offset
    return any(variable is None or variable.cursor.location.offset > start for variable in captured)
