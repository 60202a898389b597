"""Reports what a module of ops cannot hold: bound classes, and Python objects in C++.

With `--bindings auto`, such a module stays a pybind11 module, and nothing is reported.

Before:

    py::dict describe(const torch::Tensor& x);

After: blocked under `--bindings ops`, or if the target is below 2.14.
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Macro, Name, Unit, keep, manual, on_call, on_macro, on_name
from migrator_rules.pybind.members import MODULE_TYPE
from migrator_rules.pybind.pybind_kept import is_kept
from migrator_rules.pybind.pybind_module import RENAMED

# These only annotate a `def` or make an enum, whose own rules port or report them.
_ANNOTATIONS = frozenset(
    {"arg", "arg_v", "call_guard", "doc", "enum_", "init", "kw_only", "literals", "module_local"}
    | {"overload_cast", "pos_only", "return_value_policy"}
)
_CLASSES = ("class_", "classh", "bind_vector", "bind_map")
_IN_PYTHON = "Do this in Python, and pass tensors and numbers."


@on_name()
def python_name(name: Name, unit: Unit) -> Iterator[Finding]:
    if is_kept(unit) or not name.is_pybind or name.before:
        return
    word = "::".join(name.parts[1:])
    if word in _CLASSES:
        advice = "Keep the state in a Python class, and make each method an op."
        yield manual(name.span, "a module of ops cannot hold a bound class", advice)
    elif word in RENAMED or name.parts[1] in _ANNOTATIONS:
        yield keep(name)
    else:
        yield manual(name.span, f"a module of ops cannot use `py::{word}`", _IN_PYTHON)


@on_call("pybind11::*")
def python_call(call: Call, unit: Unit) -> Iterator[Finding]:
    """Any Python object comes from a name that is reported above, or from the module itself."""
    if is_kept(unit) or not call.anchor:
        return
    is_on_module = call.receiver and call.receiver.bare.type.name == MODULE_TYPE
    if is_on_module and call.form == "method" and call.name not in ("def", "def_submodule"):
        yield manual(call.anchor, f"a module of ops has no `{call.name}` for this use", _IN_PYTHON)
    else:
        yield keep(call.anchor)


@on_macro("PYBIND11_*")
def python_macro(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if not is_kept(unit) and macro.name != "PYBIND11_MODULE" and macro.called:
        yield manual(macro.anchor, f"a module of ops cannot use `{macro.name}`", _IN_PYTHON)
