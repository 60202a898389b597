"""Names the variables of one function for the data flow, and finds where a store lands."""

from __future__ import annotations

from collections import defaultdict

from migrator.api import Node
from migrator_rules.registration.handles import Handles, name_of

_AROUND = ("PAREN_EXPR", "UNEXPOSED_EXPR", "UNARY_OPERATOR")


def is_local(declaration: Node) -> bool:
    return declaration.kind == "PARM_DECL" or (
        declaration.kind == "VAR_DECL"
        and declaration.cursor.linkage.name == "NO_LINKAGE"
        and declaration.cursor.storage_class.name != "STATIC"
    )


def this_of(function: Node) -> str:
    return f"{name_of(function)} this"


def in_any_version(variable: Node) -> str:
    return f"{name_of(variable)} ever"


def owner_of(member: Node) -> Node | None:
    """The expression before the dot, or None for an implicit `this`."""
    return next((child for child in member.children if child.is_expression), None)


class Variables:
    """After `x = x.clone();` at the top level of a function, `x` is another variable."""

    def __init__(self, function: Node, handles: Handles) -> None:
        self.function, self._handles = function, handles
        self._versions: dict[Node, int] = {}  # by use
        counts: dict[Node, int] = defaultdict(int)
        pinned: set[Node] = set()
        body = function.children[-1] if function.children else function
        for statement in body.children if body.kind == "COMPOUND_STMT" else ():
            assigned = _assigned_tensor(statement)
            for use in statement.walk():
                if use.kind in ("GOTO_STMT", "LABEL_STMT"):
                    self._versions.clear()
                    return
                if use.kind == "DECL_REF_EXPR" and (target := use.declaration):
                    if target.kind == "PARM_DECL" and target.type.is_tensor:
                        self._versions[use] = counts[target]
                        pinned |= {target} if _is_shared(use) else set()
            if assigned and (target := assigned.declaration) and target not in pinned:
                counts[target] += 1
                self._versions[assigned] = counts[target]

    def at(self, use: Node, variable: Node) -> str:
        return name_of(variable) + "'" * self._versions.get(use, 0)

    def holder(self, struct: Node | None) -> str | None:
        """The variable that the struct is or is a part of, if it shows all that happens to it."""
        if struct is None or struct.kind == "CXX_THIS_EXPR":
            owner = self.function.owner
            is_carrier = owner is not None and self._handles.is_carrier(owner.type)
            return this_of(self.function) if is_carrier else None
        if not self._handles.is_carrier(struct.type):
            return None
        if struct.kind in _AROUND and len(struct.children) == 1:
            return self.holder(struct.children[0])
        target = struct.declaration if struct.kind.endswith("_REF_EXPR") else None
        if target is None:
            return None
        is_alias = target.type.is_pointer or target.type.is_reference
        if target.kind == "FIELD_DECL":
            return None if is_alias else self.holder(owner_of(struct))
        is_own = is_local(target) and (not is_alias or self._is_fixed_parameter(target))
        return name_of(target) if is_own else None

    def _is_fixed_parameter(self, alias: Node) -> bool:
        """Whether it stands for the caller's struct throughout."""
        if alias not in self.function.params:
            return False
        assignments = (x for x in self.function.walk() if x.kind == "BINARY_OPERATOR")
        targets = (x.children[0].bare for x in assignments if x.name == "=")
        return not any(x.kind == "DECL_REF_EXPR" and x.declaration == alias for x in targets)


def _assigned_tensor(statement: Node) -> Node | None:
    """The `x` of `x = ...;`, if it is a tensor that the function got by value."""
    call = statement.bare.call if statement.is_expression else None
    left = call.receiver.bare if call and call.operator == "=" and call.receiver else None
    target = left.declaration if left and left.kind == "DECL_REF_EXPR" else None
    is_own = target and target.kind == "PARM_DECL" and not target.type.is_reference
    return left if target and is_own and target.type.is_tensor else None


def _is_shared(use: Node) -> bool:
    """Whether later code may reach the variable through this use, as through a reference."""
    if any(node.kind in ("LAMBDA_EXPR", "BLOCK_EXPR") for node in use.ancestors()):
        return True
    user = use.outermost.parent
    is_bound = user is not None and user.kind == "VAR_DECL" and user.type.is_reference
    return is_bound or (user is not None and user.kind in ("UNARY_OPERATOR", "INIT_LIST_EXPR"))
