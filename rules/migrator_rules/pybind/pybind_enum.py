"""Moves an enum that pybind11 bound to the module's Python. Its values reach ops as numbers.

Before:

    py::enum_<Fold>(m, "Fold").value("Sum", Fold::Sum).value("Max", Fold::Max);

After:

    class Fold(_Enum):
        Sum = 0
        Max = 1
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, CannotPort, Finding, Node, Unit, fix, on_call, remove
from migrator_rules.pybind.crossing import IN_PYTHON
from migrator_rules.pybind.members import (
    Enum,
    Place,
    check_runs_once,
    is_python_name,
    member_name,
    scope_of,
)
from migrator_rules.pybind.pybind_kept import is_kept
from migrator_rules.pybind.python_values import docstring
from migrator_rules.registration.boundary import refusing
from migrator_rules.registration.definitions import literal_name


@on_call("pybind11::enum_::enum_")
@refusing
def pybind_enum(call: Call, unit: Unit) -> Iterator[Finding]:
    if is_kept(unit) or len(call.args) < 2:
        return
    check_runs_once(call, unit)
    chain = _chained_calls(call.node)
    statement = chain[-1].node.statement if chain else None
    if statement is None or {link.name for link in chain} - {"value", "export_values"}:
        raise CannotPort("this enum is more than a list of values in one statement", IN_PYTHON)
    source = unit.source(statement.path)
    has_directive = any(statement.start < d.start < statement.end for d in source.directives)
    if has_directive or source.directive_at(statement.start):
        raise CannotPort("a macro or an #if decides the values of this enum", IN_PYTHON)
    (type_,) = call.type.arguments
    fact = Enum(
        Place.of(statement, unit),
        scope_of(call.args[0]),
        member_name(call.args[1]),
        type_.name,
        tuple(_value(link) for link in chain if link.name == "value"),
        is_scoped=type_.raw.get_canonical().get_declaration().is_scoped_enum(),
        is_exported=any(link.name == "export_values" for link in chain),
        doc=_doc([argument.bare for argument in call.args[2:]]),
    )
    yield fix(remove(statement), facts=[fact])


def _chained_calls(start: Node) -> list[Call]:
    """The method calls that follow the constructor, in order."""
    chain = []
    for node in start.ancestors():
        if not node.is_expression:
            break
        if node.call and node.call.form == "method":
            chain.append(node.call)
    return chain


def _value(call: Call) -> tuple[str, int]:
    name, number = literal_name(call.args[0]), call.args[1].value
    if not is_python_name(name) or name.startswith("_") or name in ("name", "value", "mro"):
        raise CannotPort(f"a Python enum cannot have a value named `{name}`", IN_PYTHON)
    if not isinstance(number, int) or not -(2**63) <= number < 2**63:
        raise CannotPort(f"the number of `{name}` is no constant that an op can take", IN_PYTHON)
    return name, number


def _doc(extras: list[Node]) -> str:
    doc = ""
    for extra in extras:
        if "char" in extra.type.name:
            doc = docstring(extra)
        elif extra.type.name != "pybind11::module_local":
            raise CannotPort(f"a Python enum has no form of `{extra.type.name}`", IN_PYTHON)
    return doc
