"""C++ types, with aliases resolved."""

from __future__ import annotations

import re
from typing import Any

from migrator.core.lazy import lazy

_INTEGERS = frozenset(
    {"CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG"}
    | {"CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG"}
)
_INLINE_NAMESPACE = re.compile(r"\b(__cxx11|__1|__ndk1)::")


class Type:
    """Every property but `is_reference` and `spelling` looks through a reference."""

    def __init__(self, raw: Any) -> None:
        self.raw = raw
        value = raw.get_canonical()
        self.is_reference: bool = value.kind.name in ("LVALUEREFERENCE", "RVALUEREFERENCE")
        self._value = value.get_pointee() if self.is_reference else value
        self.kind: str = self._value.kind.name

    def __repr__(self) -> str:
        return f"Type({self.name})"

    @property
    def spelling(self) -> str:
        """As the code wrote it, such as "const int64_t &"."""
        return str(self.raw.spelling)

    @lazy
    def name(self) -> str:
        """Canonical and unqualified, such as "at::Tensor" or "c10::ArrayRef<long>"."""
        name = _INLINE_NAMESPACE.sub("", self._value.spelling)
        if self.is_pointer:
            return re.sub(r"\*\s*(const|volatile|__restrict|\s)+$", "*", name)
        return name.removeprefix("const ").removeprefix("volatile ")

    @lazy
    def template(self) -> str:
        """The name without its template arguments, such as "std::optional"."""
        return self.name if self.is_pointer else self.name.partition("<")[0]

    @property
    def arguments(self) -> list[Type]:
        """The template arguments that are types."""
        count = self._value.get_num_template_arguments()
        found = (self._value.get_template_argument_type(index) for index in range(count))
        return [Type(argument) for argument in found if argument.kind.name != "INVALID"]

    @lazy
    def pointee(self) -> Type | None:
        return Type(self._value.get_pointee()) if self.is_pointer else None

    @property
    def size(self) -> int:
        """In bytes; negative if unknown."""
        return int(self._value.get_size())

    @lazy
    def is_const(self) -> bool:
        return bool(self._value.is_const_qualified())

    @property
    def is_pointer(self) -> bool:
        return self.kind in ("POINTER", "OBJCOBJECTPOINTER")

    @property
    def is_bool(self) -> bool:
        return self.kind == "BOOL"

    @property
    def is_integer(self) -> bool:
        return self.kind in _INTEGERS

    @property
    def is_int64(self) -> bool:
        return self.kind in ("LONG", "LONGLONG") and self.size == 8

    @property
    def is_floating(self) -> bool:
        return self.kind in ("FLOAT", "DOUBLE", "LONGDOUBLE")

    @property
    def is_tensor(self) -> bool:
        return self.name in ("at::Tensor", "at::TensorBase")
