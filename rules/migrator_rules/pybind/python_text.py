"""The text of the Python module that stands in for a pybind11 module's functions."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Collection, Sequence
from pathlib import Path

from migrator.api import as_bytes, readable
from migrator.api.python import DEFAULT_WIDTH
from migrator_rules.pybind.python_side import Constant, Function, Module

_INDENT = "    "


def bindings_text(
    module: Module, members: Sequence[Function | Constant], optional: Collection[str]
) -> str:
    """`optional` names the functions that some builds lack."""
    from jinja2 import StrictUndefined, Template

    source = (Path(__file__).parent / "templates" / "bindings.py.j2").read_text(encoding="utf-8")
    template = Template(source, trim_blocks=True, undefined=StrictUndefined)
    functions = [each for each in members if isinstance(each, Function)]
    constants = [each for each in members if isinstance(each, Constant)]
    text = template.render(
        title=module.place.module or module.place.span.path,
        namespace=module.namespace,
        constants=[_constant(each, each.name in optional) for each in constants],
        functions=[_function(each, each.name in optional) for each in functions],
        exports=_listed("__all__ = [", [f'"{each.name}"' for each in members], "]", 0),
        has_optional=bool(optional),
    )
    return as_bytes(text)


def _constant(constant: Constant, is_optional: bool) -> str:
    line = f"{constant.name} = {constant.value or f'_ops.{constant.getter}()'}"
    return f'if hasattr(_ops, "{constant.getter}"):\n{_INDENT}{line}' if is_optional else line


def _function(function: Function, is_optional: bool) -> str:
    depth = int(is_optional)
    opening, closing = ("(", ",)") if function.in_tuple else ("", "")
    call = _listed(
        f"return {opening}_ops.{function.name}(", function.arguments, f"){closing}", depth + 1
    )
    lines = [
        "@torch.compiler.disable",
        _listed(f"def {function.name}(", function.parameters, "):", depth),
        textwrap.indent("\n".join([*_docstring(function.doc), call]), _INDENT),
    ]
    text = "\n".join(lines)
    if is_optional:
        return f'if hasattr(_ops, "{function.name}"):\n\n{textwrap.indent(text, _INDENT)}'
    return text


def _docstring(doc: str) -> list[str]:
    text = inspect.cleandoc(readable(doc)).strip().replace("\\", "\\\\")
    if '"""' in text or text.endswith('"'):
        text = text.replace('"', '\\"')
    closing = '\n"""' if "\n" in text else '"""'
    return [f'"""{text}{closing}'] if text else []


def _listed(opening: str, items: Sequence[str], closing: str, depth: int) -> str:
    line = f"{opening}{', '.join(items)}{closing}"
    if len(_INDENT * depth + line) <= DEFAULT_WIDTH:
        return line
    return "\n".join([opening, *(f"{_INDENT}{each}," for each in items), closing])
