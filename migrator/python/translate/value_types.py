"""C++ types, sorted by what Python makes of them."""

from __future__ import annotations

import re
from typing import NamedTuple

from migrator.cpp.typed.types import Type

_BITS_PER_BYTE = 8
_MAX_NESTING = 4
_KINDS = {
    "tensor": r"at::Tensor(Base)?",
    "optional": r"std::optional|c10::OptionalArrayRef",
    "list": r"std::(vector|array|initializer_list)|c10::(I?List(Ref)?|\w*ArrayRef|SmallVector\w*)",
    "tuple": r"std::(tuple|pair)",
    "string": r"std::(basic_)?string(_view)?|c10::basic_string_view|(const )?char( \*|\[\d*\])",
    "int": r"c10::SymInt",
    "float": r"c10::SymFloat",
    "bool": r"c10::SymBool",
    "scalar": r"c10::Scalar",
    "dtype": r"c10::ScalarType|caffe2::TypeMeta",
    "device": r"c10::Device",
    "device_type": r"c10::DeviceType",
    "options": r"c10::TensorOptions|at::DeprecatedTypeProperties",
    "any": r"c10::IValue|c10::impl::ListElementReference",
    "context": r"torch::autograd::AutogradContext( \*)?",
    "none": r"std::nullopt_t",
    "void": r"void",
}
_PATTERN = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))


class ValueType(NamedTuple):
    kind: str  # a key of `_KINDS`, or "enum", "pointer" or "other"
    name: str = ""  # canonical, such as "c10::ArrayRef<long>"
    bits: int = 64  # of a number
    is_unsigned: bool = False
    items: tuple[ValueType, ...] = ()  # of an optional, a list or a tuple
    is_enum: bool = False  # of the project; its kind is "int"
    reference: str = ""  # "", "const" or "mutable"; set for variables only

    def __repr__(self) -> str:
        return f"<{self.name or self.kind}>"

    @property
    def is_number(self) -> bool:
        return self.kind in ("bool", "int", "float")

    def holds(self, kind: str) -> bool:
        if not self.items:
            return self.kind == kind
        return self.kind == kind or any(item.holds(kind) for item in self.items)

    @property
    def may_hold_tensors(self) -> bool:
        return self.holds("tensor") or self.holds("any") or self.holds("other")


BOOL = ValueType("bool", "bool", _BITS_PER_BYTE)
INT64 = ValueType("int", "long")
DOUBLE = ValueType("float", "double")
_known: dict[str, ValueType] = {}


def value_type(type_: Type, depth: int = 0) -> ValueType:
    if type_.name not in _known:
        found = _classified(type_, depth)
        if depth or type_.kind == "ENUM":  # Another source may give an enum's name another size.
            return found
        _known[type_.name] = found
    return _known[type_.name]


def declared_type(type_: Type) -> ValueType:
    reference = ("const" if type_.is_const else "mutable") if type_.is_reference else ""
    return value_type(type_)._replace(reference=reference)


def _classified(type_: Type, depth: int) -> ValueType:
    name = type_.name
    if type_.is_bool:
        return BOOL
    if type_.is_integer or type_.is_floating:
        is_unsigned = type_.kind.startswith("U") or type_.kind == "CHAR_U"
        kind = "int" if type_.is_integer else "float"
        return ValueType(kind, name, type_.size * _BITS_PER_BYTE, is_unsigned)
    if type_.kind == "ENUM" and not name.startswith(("at::", "c10::", "torch::", "pybind11::")):
        # Python sees the project's own enums as numbers.
        enum = type_.raw.get_canonical()
        declaration = (enum.get_pointee() if type_.is_reference else enum).get_declaration()
        return _classified(Type(declaration.enum_type), depth)._replace(name=name, is_enum=True)
    found = _PATTERN.fullmatch(type_.template)
    kind = found.lastgroup or "" if found else ""
    if not kind and type_.kind == "CONSTANTARRAY":
        element = Type(type_.raw.get_canonical().get_array_element_type())
        return ValueType("list", name, items=(value_type(element, depth + 1),))
    if kind in ("optional", "list", "tuple") and depth < _MAX_NESTING:
        items = tuple(value_type(item, depth + 1) for item in type_.arguments)
        if "OptionalArrayRef" in type_.template:
            items = (ValueType("list", items=items),)
        return ValueType(kind, name, items=items if kind == "tuple" else items[:1])
    other = "enum" if type_.kind == "ENUM" else "pointer" if type_.is_pointer else "other"
    return ValueType(kind or other, name)


def converts_exactly(source: ValueType, target: ValueType) -> bool:
    """Whether every number of one type is the same Python value in the other."""
    if source.kind != target.kind:
        return False
    if source.is_unsigned == target.is_unsigned:
        return source.bits <= target.bits
    return source.is_unsigned and source.bits < target.bits
