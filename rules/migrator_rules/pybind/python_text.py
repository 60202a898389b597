"""The text of the Python that stands in for a pybind11 module."""

from __future__ import annotations

import ast
import inspect
import json
import textwrap
from collections.abc import Sequence
from pathlib import Path

from migrator.api import as_bytes, readable
from migrator.api.python import DEFAULT_WIDTH
from migrator_rules.pybind.members import (
    Constant,
    Enum,
    Function,
    Import,
    Member,
    Parameter,
    Submodule,
)
from migrator_rules.pybind.python_module import PythonModule
from migrator_rules.pybind.python_values import python_string
from migrator_rules.pybind.tracing import Tracing

_INDENT = "    "
_TEMPLATE = Path(__file__).parent / "templates" / "bindings.py.j2"


def bindings_text(module: PythonModule, tracing: Tracing) -> str:
    from jinja2 import StrictUndefined, Template

    writer = _Writer(module, tracing)
    imports = [member for member in module.members if isinstance(member, Import)]
    blocks = [writer.member(name, members) for name, members in module.by_name.items()]
    body = _joined(
        [
            *(f"import {member.module}" for member in imports if not member.name),
            *tracing.definitions,
            *blocks,
        ]
    )
    exported = [n for enum in module.enums.values() if enum.is_exported for n, _ in enum.values]
    names = [name for name in (*module.by_name, *exported) if "." not in name]
    functions = (member for member in module.members if isinstance(member, Function))
    without_gil = sorted({function.op for function in functions if function.releases_gil})
    template = Template(_TEMPLATE.read_text("utf-8"), trim_blocks=True, undefined=StrictUndefined)
    text = template.render(
        title=module.name or module.blocks[0].place.span.path,
        namespace=module.namespace,
        body=body,
        uses={node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)},
        exports=_listed("__all__ = [", [f'"{name}"' for name in names], "]", 0),
        has_optional=writer.has_optional,
        without_gil=json.dumps(without_gil) if without_gil else "",
    )
    return as_bytes(text)


def _joined(blocks: Sequence[str]) -> str:
    """Lines that stand alone follow each other directly. Definitions get two blank lines."""
    text = ""
    for previous, block in zip(["", *blocks], blocks, strict=False):
        text += ("\n\n\n" if "\n" in previous + block else "\n") + block
    return text.lstrip("\n")


class _Writer:
    def __init__(self, module: PythonModule, tracing: Tracing) -> None:
        self._module, self._tracing = module, tracing
        self._enums = {type_name: enum.name for type_name, enum in module.enums.items()}
        self.has_optional = False

    def member(self, name: str, members: list[Member]) -> str:
        first = members[0]
        match first:
            case Submodule():
                doc = f", {python_string(first.doc)}" if first.doc else ""
                return f'{name} = _submodule("{name}"{doc})'
            case Enum():
                return _enum(first)
        is_optional = bool(first.op) and not self._module.is_in_every_build(members)
        if isinstance(first, Import):
            alias = "" if first.attribute == name else f" as {name}"
            text = f"from {first.module} import {first.attribute}{alias}"
        elif isinstance(first, Constant):
            text = f"{name} = {self._value(first)}"
        else:
            overloads = {m.op: m for m in members if isinstance(m, Function)}
            text = self._functions(name, list(overloads.values()), int(is_optional))
        if not is_optional:
            return text
        self.has_optional = True
        gap = "\n" if isinstance(first, Function) else ""
        return f'if hasattr(_library, "{first.op}"):\n{gap}{textwrap.indent(text, _INDENT)}'

    def _value(self, constant: Constant) -> str:
        if isinstance(constant.value, str):
            return constant.value
        return constant.value.converted(f"_ops.{constant.op}()", self._enums, is_result=True)

    def _functions(self, name: str, overloads: list[Function], depth: int) -> str:
        op = overloads[0].op
        wrapper = "_Traceable" if op in self._tracing.traceable else "_Function"
        if len(overloads) == 1 and "." not in name:
            blocks = [f"@{wrapper}\n{self._def(name, overloads[0], depth)}"]
        else:
            helpers = {f"_call_{function.op}": function for function in overloads}
            listed = ", ".join(helpers)
            target = f"_overloaded({listed})" if len(helpers) > 1 else listed
            blocks = [self._def(helper, function, depth) for helper, function in helpers.items()]
            blocks.append(_listed(f"{name} = {wrapper}(", [target, f'"{name}"'], ")", depth))
        if fake := self._tracing.fakes.get(op):
            blocks.append(_listed("_register_fake(", [f'"{op}"', fake], ")", depth))
        return ("\n\n" if depth else "\n\n\n").join(blocks)

    def _def(self, name: str, function: Function, depth: int) -> str:
        parameters = [self._parameter(parameter) for parameter in function.parameters]
        for index, marker in reversed(function.markers):
            parameters.insert(index, marker)
        hints = ", ".join(r.hint(self._enums, is_result=True) for r in function.results)
        hint = f"tuple[{hints}]" if function.returns_tuple else hints or "None"
        body = [*_docstring(function.doc), *self._call(function, depth + 1)]
        heading = _listed(f"def {name}(", parameters, f") -> {hint}:", depth)
        return "\n".join([heading, textwrap.indent("\n".join(body), _INDENT)])

    def _parameter(self, parameter: Parameter) -> str:
        crossing, default = parameter.crossing, parameter.default
        text = f"{parameter.name}: {crossing.hint(self._enums, is_result=False)}"
        if enum := self._module.enums.get(crossing.enum):
            names = (f"{enum.name}.{name}" for name, value in enum.values if str(value) == default)
            default = next(names, default)
        return f"{text} = {default}" if default else text

    def _call(self, function: Function, depth: int) -> list[str]:
        enums, results = self._enums, function.results
        passed = [p.crossing.converted(p.name, enums, is_result=False) for p in function.parameters]
        # An op returns a tuple of one value bare.
        values = ["result"] if len(results) == 1 else [f"result[{i}]" for i in range(len(results))]
        given = [
            r.converted(v, enums, is_result=True) for r, v in zip(results, values, strict=True)
        ]
        is_single = function.returns_tuple and len(results) == 1
        if given == values and not is_single:
            return [_listed(f"return _ops.{function.op}(", passed, ")", depth)]
        call = _listed(f"result = _ops.{function.op}(", passed, ")", depth)
        if is_single:
            return [call, f"return ({given[0]},)"]
        if function.returns_tuple:
            return [call, _listed("return (", given, ")", depth)]
        return [call, f"return {given[0]}"]


def _enum(enum: Enum) -> str:
    doc = [*_docstring(enum.doc), ""] if enum.doc.strip() else []
    body = "\n".join([*doc, *(f"{name} = {value}" for name, value in enum.values)]) or "pass"
    base = "_Enum" if enum.is_scoped else "_IntEnum"
    text = f"class {enum.name}({base}):\n{textwrap.indent(body, _INDENT)}"
    exports = [f"{name} = {enum.name}.{name}" for name, _ in enum.values if enum.is_exported]
    return _joined([text, *exports])


def _docstring(doc: str) -> list[str]:
    text = inspect.cleandoc(readable(doc)).strip().replace("\\", "\\\\")
    if '"""' in text or text.endswith('"'):
        text = text.replace('"', '\\"')
    closing = '\n"""' if "\n" in text else '"""'
    return [f'"""{text}{closing}'] if text else []


def _listed(opening: str, items: Sequence[str], closing: str, depth: int) -> str:
    line = f"{opening}{', '.join(items)}{closing}"
    if len(_INDENT * depth + line) <= DEFAULT_WIDTH or not items:
        return line
    return "\n".join([opening, *(f"{_INDENT}{item}," for item in items), closing])
