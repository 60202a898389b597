"""The types through which a tensor's memory can be reached.

A *handle* is a value of such a type. A *carrier* is a handle that is a struct of the project, whose
fields are followed one by one. Any other value on the way is a *place*, such as `p[i]`.
"""

from __future__ import annotations

import re

from migrator.api import Node, Type, Unit

_HANDLE = re.compile(
    r"\bat::Tensor(Base|Arg)?\b|Accessor|TensorInfo<|c10::(Storage|DataPtr)\b|id<MTLBuffer>|\*|\["
)
_READ_ONLY = re.compile(
    r"const [\w: <>-]+\*|.*(Accessor\w*|TensorInfo)<(c10::\w+<long>, )?const .*"
)
_OF_HANDLES = re.compile(r"\*[\w\s]*[*\[]|(\bat::Tensor|Accessor)[^*\[]*[*\[]")
_DEPENDENT = re.compile(r"dependent type|type-parameter-|^auto\b")


def is_dependent(type_: Type) -> bool:
    """Whether a template's arguments decide it."""
    return bool(_DEPENDENT.search(type_.name))


def points_to_handles(type_: Type) -> bool:
    """For a pointer or an iterator: whether its items are themselves pointers or tensors."""
    return bool(_OF_HANDLES.search(type_.name))


def name_of(declaration: Node) -> str:
    """For a variable. The instantiations of a template share it."""
    return f"{declaration.file}:{declaration.cursor.location.offset}:{declaration.name}"


class Handles:
    def __init__(self, unit: Unit) -> None:
        self._tree = unit.tree
        self._carriers: dict[str, bool] = {}

    def is_handle(self, type_: Type) -> bool:
        return bool(_HANDLE.search(type_.name)) or self.is_carrier(type_)

    def can_write(self, type_: Type) -> bool:
        if not self.is_handle(type_):
            return type_.is_reference and not type_.is_const
        is_writable = "at::Tensor" in type_.name or not _READ_ONLY.fullmatch(type_.name)
        return is_writable or self.is_carrier(type_)

    def is_followed(self, type_: Type) -> bool:
        return self.is_handle(type_) or self.can_write(type_)

    def is_carrier(self, type_: Type) -> bool:
        """A pointer to one counts too."""
        type_ = type_.pointee or type_
        if type_.kind != "RECORD":
            return False
        if type_.name not in self._carriers:
            self._carriers[type_.name] = True  # for a struct that points to its own kind
            self._carriers[type_.name] = self._holds_handles(type_)
        return self._carriers[type_.name]

    def fields(self, type_: Type) -> list[Node]:
        return [Node(self._tree, x) for x in self._record(type_).cursor.type.get_fields()]

    def bases(self, type_: Type) -> list[Type]:
        return [x.type for x in self._members(type_) if x.kind == "CXX_BASE_SPECIFIER"]

    def _record(self, type_: Type) -> Node:
        raw = type_.raw.get_canonical()
        return Node(
            self._tree, (raw.get_pointee() if type_.is_reference else raw).get_declaration()
        )

    def _members(self, type_: Type) -> list[Node]:
        """Of an instantiation, libclang shows them only in the template."""
        record = self._record(type_)
        template = record.cursor.specialized_template
        return record.children or (Node(self._tree, template).children if template else [])

    def _holds_handles(self, type_: Type) -> bool:
        record = self._record(type_)
        if record.kind == "UNION_DECL" or not record.in_project or "(lambda" in type_.name:
            return False
        bases = self.bases(type_)
        if any(map(_hides_uses, self._members(type_))) or any(map(self._hides_in_base, bases)):
            return False
        parts = (*bases, *(field.type for field in self.fields(type_)))
        return any(self.is_followed(part) and not _is_array_of_numbers(part) for part in parts)

    def _hides_in_base(self, base: Type) -> bool:
        return is_dependent(base) or (not self.is_carrier(base) and base.size > 1)


def _is_array_of_numbers(type_: Type) -> bool:
    is_array = type_.kind == "CONSTANTARRAY" and not type_.is_reference
    return is_array and not _HANDLE.search(type_.name.partition("[")[0])


def _hides_uses(member: Node) -> bool:
    """Whether it may use a field where no function's body shows the use."""
    if member.kind == "FIELD_DECL":
        return any(node.kind in ("MEMBER_REF_EXPR", "CXX_THIS_EXPR") for node in member.walk())
    is_virtual = member.kind == "CXX_METHOD" and member.cursor.is_virtual_method()
    has_body = member.kind == "DESTRUCTOR" and not member.cursor.is_default_method()
    return is_virtual or has_body or member.kind == "UNION_DECL"
