"""The Python text for a C++ constant that pybind11 made an object of."""

from __future__ import annotations

from migrator.api import CannotPort, Node, readable
from migrator_rules.registration.kernels import string_in
from migrator_rules.tables import table

_DTYPES = {
    "Byte": "uint8",
    "Char": "int8",
    "ComplexHalf": "complex32",
    "ComplexFloat": "complex64",
    "ComplexDouble": "complex128",
}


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
        if node.type.is_integer and node.type.name != "char":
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
    made = next((inner for inner in node.walk() if inner.call), None)
    if made and made.call and made.call.form == "constructor":
        args, template = made.call.args, node.type.template
        listed = next((inner for inner in made.walk() if inner.kind == "INIT_LIST_EXPR"), None)
        if template == "std::optional":
            return python_value(args[0]) if args else "None"
        if template == "std::vector" and (listed or not args):
            return f"[{', '.join(map(python_value, listed.children if listed else []))}]"
    raise CannotPort(
        "this default is not a constant that Python can spell",
        "Default to py::none(), and work the value out inside the function.",
    )


def docstring(argument: Node) -> str:
    variable = argument.declaration if argument.kind == "DECL_REF_EXPR" else None
    text = string_in(variable.initializer or argument if variable else argument)
    if text is None:
        why = "the docstring is worked out at run time"
        raise CannotPort(why, "Pass a string literal.")
    return text
