"""Turns a pybind11 module into a library of ops that Python still imports by the same name.

The ops are registered on import, in a namespace named after the module. A second copy of the
module gets a namespace with a number. Constants, submodules and the docstring move to Python.

Before:

    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { ... }

After:

    STABLE_OP_MODULE(TORCH_EXTENSION_NAME, source, m) { ... }
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import (
    CONSTANT_PREFIX,
    PYTHON_MODULE,
    Call,
    CannotPort,
    Fact,
    Finding,
    Macro,
    Name,
    Node,
    Span,
    Unit,
    change,
    fix,
    manual,
    module_namespace,
    on_call,
    on_macro,
    on_name,
    quote,
    remove,
    replace,
    span_of,
)
from migrator_rules.pybind.crossing import IN_PYTHON, Crossing, crossing_of
from migrator_rules.pybind.members import (
    MODULE_TYPE,
    Constant,
    Handed,
    Import,
    Module,
    Place,
    Scope,
    Submodule,
    check_runs_once,
    member_name,
    scope_of,
)
from migrator_rules.pybind.pybind_headers import OP_MODULE, HeaderUse
from migrator_rules.pybind.pybind_kept import is_kept
from migrator_rules.pybind.python_values import docstring, python_value
from migrator_rules.registration.boundary import refusing
from migrator_rules.registration.definitions import literal_name

RENAMED = {
    "module": "Module",
    "module_": "Module",
    "gil_scoped_acquire": "GilAcquire",
    "gil_scoped_release": "GilRelease",
}


@on_macro("PYBIND11_MODULE")
def pybind_module(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if is_kept(unit):
        return
    if len(macro.args) < 2 or macro.body is None or macro.define:
        advice = "Write PYBIND11_MODULE and its body out in the source."
        yield manual(macro.anchor, "the module is put together by a macro", advice)
        return
    name, handle = macro.args[:2]
    block = macro.span.through(macro.body)
    if [token.text for token in unit.piece(macro.body).tokens] == ["{", "}"]:
        edit = replace(block, f'{PYTHON_MODULE}({name}, "")')
        yield fix(edit, helpers=[PYTHON_MODULE], includes=["<Python.h>"])
        return
    namespace = module_namespace(unit.module, block.path)
    facts = Module(Place.of(block, unit), unit.path, namespace), HeaderUse(macro.span, OP_MODULE)
    yield fix(replace(macro.span, f"STABLE_OP_MODULE({name}, {namespace}, {handle})"), facts=facts)
    yield change(
        macro.span,
        "a call of a former pybind11 function passes through Python and the dispatcher, which "
        "takes some microseconds more; --bindings pybind keeps its cost",
    )


@on_name()
def pybind_type(name: Name, unit: Unit) -> Iterator[Finding]:
    if is_kept(unit) or not name.is_pybind:
        return
    if name.before:
        yield fix(remove(name.statement))
    elif len(name.parts) == 2 and name.parts[1] in RENAMED:
        edit = replace(name, f"{OP_MODULE}::{RENAMED[name.parts[1]]}")
        yield fix(edit, facts=[HeaderUse(name.span, OP_MODULE)])


@on_call()
def handed_module(call: Call, unit: Unit) -> Iterator[Fact]:
    """Notes which module or submodule a function of the project is given."""
    if not is_kept(unit) and call.callee.in_project:
        for index, argument in enumerate(call.args):
            if argument.type.name == MODULE_TYPE:
                handed = Handed(f"{call.callee.cursor.get_usr()}#{index}", scope_of(argument))
                yield Fact(handed, span_of(call.anchor or call))


@on_call(f"{MODULE_TYPE}::def_submodule")
@refusing
def submodule(call: Call, unit: Unit) -> Iterator[Finding]:
    if not is_kept(unit):
        check_runs_once(call, unit)
        place = Place.of(span_of(call.anchor or call), unit)
        doc = docstring(call.args[1].bare) if len(call.args) > 1 else ""
        fact = Submodule(place, scope_of(call.receiver), member_name(call.args[0]), doc)
        yield fix(at=place.span, facts=[fact])


@on_call(f"{MODULE_TYPE}::import")
@refusing
def python_import(call: Call, unit: Unit) -> Iterator[Finding]:
    statement = call.node.statement
    if not is_kept(unit) and statement and _is_always_run(call):
        fact = Import(Place.of(statement, unit), Scope(), "", literal_name(call.args[0]))
        yield fix(remove(statement), facts=[fact])


@on_call("pybind11::detail::accessor::operator=")
@refusing
def constant(call: Call, unit: Unit) -> Iterator[Finding]:
    access = call.receiver.bare.call if call.receiver else None
    owner, statement = access.receiver if access else None, call.node.statement
    if is_kept(unit) or not (access and owner and statement):
        return
    if owner.bare.type.name != MODULE_TYPE:
        return
    check_runs_once(call, unit)
    name = "__doc__" if access.name == "doc" else member_name(access.args[0])
    place, scope, given = Place.of(statement, unit), scope_of(owner), _unwrapped(call.args[0])
    op = CONSTANT_PREFIX + "_".join((*scope.path, name.strip("_")))
    if (imported := _imported(given)) and _is_always_run(call):
        marker = op if place.branches else ""
        edit = replace(statement, f'{owner}.def("{op}() -> ()");') if marker else remove(statement)
        yield fix(edit, facts=[Import(place, scope, name, *imported, marker)])
    elif not place.branches and _is_always_run(call) and _is_literal(given, unit):
        yield fix(remove(statement), facts=[Constant(place, scope, name, python_value(given))])
    else:
        yield _constant_op(Constant(place, scope, name, "", op), given, owner, statement)


def _constant_op(constant: Constant, given: Node, owner: Node, statement: Span) -> Finding:
    """The value may differ from build to build, so the library still gives it."""
    value = given.bare
    variables = (node.declaration for node in value.walk() if node.kind == "DECL_REF_EXPR")
    if any(variable and variable.owner == value.function for variable in variables):
        raise CannotPort("this constant is worked out from a local variable", IN_PYTHON)
    is_text = value.type.name.startswith("char[")
    crossing = Crossing("c string") if is_text else crossing_of(value.type)
    if crossing.kind == "tuple":
        raise CannotPort("an op cannot return this tuple as one value", IN_PYTHON)
    schema = quote(f"{constant.op}() -> {crossing.schema(is_result=True)}")
    kernel = f"{OP_MODULE}::kernel([] {{ return {given}; }})"
    text = f"{owner}.def({schema});\n{owner}.impl({quote(constant.op)}, {kernel});"
    header = HeaderUse(statement, OP_MODULE, tuple(sorted(crossing.parts)))
    return fix(replace(statement, text), facts=[constant._replace(value=crossing), header])


def _imported(value: Node) -> tuple[str, str] | None:
    """The two names of `py::module_::import("module").attr("name")`."""
    access = value.bare.call
    loading = access.receiver.bare.call if access and access.receiver else None
    if (
        access
        and loading
        and (loading.qualified, access.name) == (f"{MODULE_TYPE}::import", "attr")
    ):
        return literal_name(loading.args[0]), literal_name(access.args[0])
    return None


def _unwrapped(value: Node) -> Node:
    """`py::int_(n)` makes the object that `n` alone would."""
    made = next((node.call for node in value.walk() if node.call), None)
    if not made or made.form != "constructor" or len(made.args) != 1:
        return value
    inner = made.args[0].bare.type
    kinds = {"int_": inner.is_integer, "float_": inner.is_floating, "bool_": inner.is_bool}
    is_same = kinds.get(value.bare.type.name.removeprefix("pybind11::"))
    return made.args[0] if is_same and made.type.name == value.bare.type.name else value


def _is_always_run(call: Call) -> bool:
    """Whether the statement stands in the module's block itself."""
    block = call.node.outermost.parent
    return bool(block and block.parent and block.parent.name.startswith("pybind11_init_"))


def _is_literal(value: Node, unit: Unit) -> bool:
    tokens = unit.piece(span_of(value)).tokens
    return all(token.kind != "name" or token.text in ("true", "false") for token in tokens)
