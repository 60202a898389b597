"""The C++ types that can cross the stable dispatcher, and what a schema calls them."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from migrator.api import Call, CannotPort, Finding, Node, Type, Unit, manual

_Subject = TypeVar("_Subject", Call, Node)
_Handler = Callable[[_Subject, Unit], Iterator[Finding]]


def refusing(handler: _Handler[_Subject]) -> _Handler[_Subject]:
    """Makes a `CannotPort` the handler's only finding, placed on the subject's name."""

    @functools.wraps(handler)
    def guarded(subject: _Subject, unit: Unit) -> Iterator[Finding]:
        try:
            yield from list(handler(subject, unit))
        except CannotPort as error:
            yield manual(subject.anchor or subject, error.why, error.advice)

    return guarded


class Boxed(NamedTuple):
    schema: str  # such as "int[]?"
    cpp: str  # the stable type that crosses
    exact: bool = True  # whether TORCH_BOX takes the kernel's own type


_TENSOR = Boxed("Tensor", "torch::stable::Tensor")
_INT = Boxed("int", "int64_t")
_STRING = Boxed("str", "std::string")
_NAMED = {
    "at::Tensor": _TENSOR,
    "at::TensorBase": _TENSOR,
    "bool": Boxed("bool", "bool"),
    "double": Boxed("float", "double"),
    "float": Boxed("float", "double", exact=False),
    "c10::ScalarType": Boxed("ScalarType", "torch::headeronly::ScalarType"),
    "c10::Layout": Boxed("Layout", "torch::headeronly::Layout"),
    "c10::MemoryFormat": Boxed("MemoryFormat", "torch::headeronly::MemoryFormat"),
    "c10::Device": Boxed("Device", "torch::stable::Device"),
    "at::Generator": Boxed("Generator", "torch::stable::Generator"),
    "std::basic_string": _STRING,
    "std::basic_string_view": _STRING._replace(exact=False),
    "c10::basic_string_view": _STRING._replace(exact=False),
    "const char *": _STRING._replace(exact=False),
}
_LISTS = ("std::vector", "c10::ArrayRef", "std::array")
_PLAIN_LONG = re.compile(r"(?<!long )\blong\b(?! long| double)")
_ADVICE = {
    "c10::Scalar": "Take a double, an int64_t or a 0-dim tensor, and change the schema to match.",
    "c10::SymInt": "Take int64_t, and give the shapes with torch.library.register_fake.",
}


def boxed(type_: Type) -> Boxed:
    name = type_.template
    if name in _NAMED:
        return _NAMED[name]
    # Python sees a plain char as text, and no schema type is both.
    if type_.is_integer and type_.name != "char":
        return _INT._replace(exact=type_.is_int64)
    if name == "std::optional":
        return _optional(boxed(type_.arguments[0]))
    if name == "c10::OptionalArrayRef":
        return _optional(_list(boxed(type_.arguments[0])))
    if name in _LISTS:
        listed = _list(boxed(type_.arguments[0]))
        return listed._replace(exact=listed.exact and name != "std::array")
    advice = "Pass tensors, numbers, strings, dtypes, devices, or lists or optionals of them."
    raise CannotPort(f"a stable op cannot take or return `{type_.name}`", _ADVICE.get(name, advice))


def spells_long(type_: Type) -> bool:
    """Whether it is or holds a plain `long`, which has 4 bytes on Windows.

    On Linux `int64_t` is a `long` too, so only the spelling and the project's aliases tell.
    """
    pending = [type_.raw]
    while pending:
        raw = pending.pop()
        if _PLAIN_LONG.search(raw.spelling):
            return True
        if raw.kind.name.endswith("REFERENCE"):
            pending.append(raw.get_pointee())
        elif (alias := raw.get_declaration()).kind.name in ("TYPEDEF_DECL", "TYPE_ALIAS_DECL"):
            if not alias.location.is_in_system_header:
                pending.append(alias.underlying_typedef_type)
        else:
            pending += map(raw.get_template_argument_type, range(raw.get_num_template_arguments()))
    return False


def _optional(inner: Boxed) -> Boxed:
    return Boxed(f"{inner.schema}?", f"std::optional<{inner.cpp}>", inner.exact)


def _list(inner: Boxed) -> Boxed:
    return Boxed(f"{inner.schema}[]", f"std::vector<{inner.cpp}>", inner.exact)


def is_tuple(type_: Type) -> bool:
    return type_.template in ("std::tuple", "std::pair")


def boxed_results(result: Type) -> list[Boxed]:
    """One for each value that the op returns."""
    if result.kind == "VOID":
        return []
    plain = not result.is_reference and not result.is_const and result.template != "std::pair"
    found = []
    for part in result.arguments if is_tuple(result) else [result]:
        value = boxed(part)
        found.append(value._replace(exact=value.exact and plain and not part.is_reference))
    return found
