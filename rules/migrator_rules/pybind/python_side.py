"""What Python saw of a pybind11 module, as facts for the rule that writes its Python."""

from __future__ import annotations

import keyword
from typing import NamedTuple

from migrator.api import CONSTANT_PREFIX, CannotPort, Node, Span, Unit, readable
from migrator_rules.registration.kernels import string_in
from migrator_rules.tables import table

_DTYPES = {
    "Byte": "uint8",
    "Char": "int8",
    "ComplexHalf": "complex32",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
}


class Place(NamedTuple):
    module: str  # the extension's name, or "" if the build does not tell
    span: Span
    arms: tuple[tuple[int, int], ...]  # for each #if round it, where it and the branch start

    @classmethod
    def of(cls, span: Span, unit: Unit) -> Place:
        source = unit.source(span.path)
        around = (each for each in source.branches_at(span.start) if not source.is_guard(each))
        arms = tuple((each.chain[0].start, each.start) for each in around)
        return cls(unit.module, span, arms)

    def excludes(self, other: Place) -> bool:
        """Whether no build has both."""
        theirs = dict(other.arms) if other.span.path == self.span.path else {}
        return any(theirs.get(chain, arm) != arm for chain, arm in self.arms)


class Module(NamedTuple):
    place: Place  # of the whole block
    namespace: str
    bindings: str  # the Python module that will hold its functions


class Function(NamedTuple):
    place: Place
    name: str
    parameters: tuple[str, ...]  # as a `def` lists them
    arguments: tuple[str, ...]
    has_keywords: bool  # pybind11 was told the names
    doc: str = ""
    in_tuple: bool = False  # it returned a tuple of one, which an op returns bare
    optional: bool = False  # it is bound only if the code takes some branch at run time


class Constant(NamedTuple):
    place: Place
    name: str
    value: str = ""  # a Python literal; without one, the op of `getter` gives the value

    @property
    def getter(self) -> str:
        return f"{CONSTANT_PREFIX}{self.name.strip('_')}"


def is_python_name(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def python_value(node: Node) -> str:
    """The Python expression for the object that pybind11 would have made of a constant."""
    node = node.bare
    if (text := _text(node)) is not None:
        return text
    if node.kind == "CXX_NULL_PTR_LITERAL_EXPR" or node.type.name.endswith(("nullopt_t", "::none")):
        return "None"
    if node.type.name == "c10::ScalarType" and (dtype := _dtype(node)):
        return f"torch.{dtype}"
    if (value := node.value) is not None:
        if node.type.is_bool:
            return str(bool(value))
        if node.type.is_floating:
            return repr(float(value)) if abs(value) < float("inf") else f'float("{value}")'
        if node.type.is_integer:
            return str(value)
    return _container(node)


def _text(node: Node) -> str | None:
    is_string = node.kind == "STRING_LITERAL" or node.type.template == "std::basic_string"
    text = string_in(node) if is_string else None
    return None if text is None else python_string(text)


def python_string(text: str) -> str:
    literal = repr(readable(text))
    return f'"{literal[1:-1]}"' if '"' not in text and "'" not in text else literal


def _dtype(node: Node) -> str:
    name = node.declaration.name if node.declaration else ""
    for dtype, aliases in table("tensor/renames.toml")["dtypes"].items():
        if name in (dtype, f"k{dtype}", *aliases):
            return str(_DTYPES.get(dtype, dtype.lower()))
    return ""


def _container(node: Node) -> str:
    made = next((each for each in node.walk() if each.call), None)
    if made and made.call and made.call.form == "constructor":
        args, template = made.call.args, node.type.template
        listed = next((each for each in made.walk() if each.kind == "INIT_LIST_EXPR"), None)
        if template == "std::optional":
            return python_value(args[0]) if args else "None"
        if template == "std::vector" and (listed or not args):
            return f"[{', '.join(map(python_value, listed.children if listed else []))}]"
    raise CannotPort(
        "this default is not a constant that Python can spell",
        "Default to py::none() or to a literal, and work the value out inside the function.",
    )
