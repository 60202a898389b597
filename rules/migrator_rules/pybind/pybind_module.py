"""Turns a pybind11 module into a library of ops that Python still imports by the same name.

Each module gets an op namespace of its own. Its constants and its docstring move to Python, and
guards that release the GIL go, since an op runs without it.

Before:

    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { ... }

After:

    STABLE_COMPAT_PYTHON_MODULE(TORCH_EXTENSION_NAME, "from pkg._C_bindings import *")

    STABLE_TORCH_LIBRARY_FRAGMENT(pkg__C, m) { ... }
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import (
    PYTHON_MODULE,
    Call,
    CannotPort,
    Finding,
    Macro,
    Name,
    Node,
    Unit,
    change,
    fix,
    manual,
    module_namespace,
    on_call,
    on_macro,
    on_name,
    on_node,
    quote,
    remove,
    replace,
    span_of,
)
from migrator_rules.pybind.python_side import (
    Constant,
    Module,
    Place,
    is_python_name,
    python_value,
)
from migrator_rules.registration.boundary import boxed, refusing
from migrator_rules.registration.definitions import literal_name
from migrator_rules.registration.torch_library import LIBRARY

_IN_PYTHON = "Do this in the package's Python."


def import_line(bindings: str) -> str:
    return quote(f"from {bindings} import *")


@on_macro("PYBIND11_MODULE")
def pybind_module(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) < 2 or macro.body is None or macro.define:
        why = "the module is put together by a macro"
        yield manual(macro.anchor, why, "Write PYBIND11_MODULE and its body out in the source.")
        return
    name, handle = macro.args[:2]
    block = macro.span.through(macro.body)
    namespace = module_namespace(unit.module, block.path)
    module = Module(Place.of(block, unit), namespace, f"{unit.module or namespace}_bindings")
    if len(unit.piece(macro.body).tokens) == 2:
        edit, facts = replace(block, f'{PYTHON_MODULE}({name}, "")'), []
    else:
        opening = f"{PYTHON_MODULE}({name}, {import_line(module.bindings)})"
        text = f"{opening}\n\nSTABLE_TORCH_LIBRARY_FRAGMENT({namespace}, {handle})"
        edit, facts = replace(macro.span, text), [module]
        yield change(
            macro.span,
            "a former pybind11 function raises RuntimeError, not TypeError, for an argument of the "
            "wrong type; it takes None for a tensor as an undefined one; it runs without the GIL",
        )
    yield fix(edit, helpers=[PYTHON_MODULE], includes=["<Python.h>"], facts=facts)


@on_name("module", "module_")
def module_type(name: Name, unit: Unit) -> Iterator[Finding]:
    """The parameter of a function that binds a part of the module."""
    run, last = unit.source(name.span.path).locate(name.span.end - 1)
    if run.text(last + 1) == "&":
        yield fix(replace(name, LIBRARY))
    elif run.text(last + 1 + run.is_name(last + 1)) in (",", ")"):
        yield fix(replace(name, f"{LIBRARY}&"))


@on_call("pybind11::detail::accessor::operator=")
@refusing
def constant(call: Call, unit: Unit) -> Iterator[Finding]:
    access = call.receiver.bare.call if call.receiver else None
    owner, statement = access.receiver if access else None, call.node.statement
    if not (access and owner and statement and owner.bare.type.name == "pybind11::module_"):
        return
    name = "__doc__" if access.name == "doc" else literal_name(access.args[0])
    if not is_python_name(name):
        raise CannotPort(f"`{name}` is not a name that Python can assign to", _IN_PYTHON)
    given, fact = _unwrapped(call.args[0]), Constant(Place.of(statement, unit), name)
    value = given.bare
    if not fact.place.arms and _is_always_set(call) and _is_literal(given, unit):
        yield fix(remove(statement), facts=[fact._replace(value=python_value(value))])
        return
    # The value may differ from build to build, so the library still gives it.
    is_text = value.kind == "STRING_LITERAL"
    schema = quote(f"{fact.getter}() -> {'str' if is_text else boxed(value.type).schema}")
    kernel = f"stable_compat::boxed_lambda([] {{ return {given}; }})"
    text = f"{owner}.def({schema});\n{owner}.impl({quote(fact.getter)}, {kernel});"
    yield fix(replace(statement, text), facts=[fact])


def _unwrapped(value: Node) -> Node:
    """`py::int_(n)` makes the object that `n` alone would."""
    made = next((each.call for each in value.walk() if each.call), None)
    if not made or made.form != "constructor" or len(made.args) != 1:
        return value
    inner = made.args[0].bare.type
    kinds = {"int_": inner.is_integer, "float_": inner.is_floating, "bool_": inner.is_bool}
    is_same = kinds.get(value.bare.type.name.removeprefix("pybind11::"))
    return made.args[0] if is_same and made.type.name == value.bare.type.name else value


def _is_always_set(call: Call) -> bool:
    block = call.node.outermost.parent
    return bool(block and block.parent and block.parent.name.startswith("pybind11_init_"))


def _is_literal(value: Node, unit: Unit) -> bool:
    tokens = unit.piece(span_of(value)).tokens
    return all(each.kind != "name" or each.text in ("true", "false") for each in tokens)


@on_call("pybind11::module_::def_submodule")
def submodule(call: Call, unit: Unit) -> Iterator[Finding]:
    why = "a library of ops has no submodules"
    advice = "Bind the functions in the module itself, and group them in the package's Python."
    yield manual(call.anchor or call, why, advice)


@on_node("VAR_DECL")
def released_gil(variable: Node, unit: Unit) -> Iterator[Finding]:
    if variable.type.name == "pybind11::gil_scoped_release" and variable.statement:
        yield fix(remove(variable.statement))
