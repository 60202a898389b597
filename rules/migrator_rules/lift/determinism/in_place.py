"""Asks Python from C++, which an extension that keeps pybind11 can do at the very same place."""

from migrator.api import Call, Finding, Unit, fix, replace


def can_call_python(call: Call, unit: Unit) -> bool:
    """Not from a lambda: it may run on another thread, while its caller holds the GIL."""
    is_in_lambda = any(node.kind == "LAMBDA_EXPR" for node in call.node.ancestors())
    return unit.bindings == "pybind" and not is_in_lambda


def call_python(call: Call, function: str, arguments: str = "", result: str = "") -> Finding:
    """Replace the call by one of the Python function with that dotted name."""
    module, _, name = function.rpartition(".")
    called = f'pybind11::module_::import("{module}").attr("{name}")({arguments})'
    called += f".cast<{result}>()" if result else ""
    text = f"(pybind11::gil_scoped_acquire(), {called})"
    return fix(replace(call, text), includes=["<pybind11/pybind11.h>"])
