"""Finds the `torch::stable` wrapper that means the same as an ATen call, if the target has one."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

from migrator.api import Parameter, Signature, Surface
from migrator_rules.aten.ops.cpp_types import OPTIONS, STABLE, TENSOR, default_value, parameter_type
from migrator_rules.aten.ops.form import Form
from migrator_rules.aten.ops.schema import Argument

_INTS = "torch::headeronly::IntHeaderOnlyArrayRef"
_OPTION_TYPES = {"dtype": ("ScalarType", "TypeMeta"), "device": ("Device", "DeviceType")}


class Given(NamedTuple):
    """An argument that the call writes out."""

    type: str  # its schema type before any conversion; "{...}" or "{}" for a braced list
    writable: bool = False  # an lvalue that is not const
    value: float | None = None  # if it is a constant


def native_name(
    form: Form, given: Sequence[Given], surface: Surface, *, needs_reference: bool
) -> str | None:
    """The wrapper that takes the same argument list. `given` starts with a method's receiver.

    Signatures decide, so a new release's wrappers are used as soon as it has a table.
    """
    name = f"torch::stable::{form.name}"
    if any(parameter in form.schema.scalars for parameter in form.parameters[len(given) :]):
        return None  # ATen's default is an integer, and a double there throws on integer tensors
    if any(value.type == "{}" for value in given):
        return None  # empty braces also fit the number that another overload takes
    for signature in surface.overloads(name):
        if needs_reference and not signature.returns.endswith("&"):
            continue
        if _takes(signature, form, given):
            return name
    return None


def _takes(signature: Signature, form: Form, given: Sequence[Given]) -> bool:
    wanted, count = form.parameters, len(given)
    if len(signature.parameters) < count:
        return False
    if not all(map(_accepts, signature.parameters, wanted, given, repeat(form.name))):
        return False
    if any(parameter.type == OPTIONS for parameter in wanted[: count - 1]):
        return False  # one argument stands for four parameters, so later ones would shift
    omitted = {parameter.name: parameter.default for parameter in wanted[count:]}
    return all(
        _same_default(parameter, omitted.get(parameter.name))
        for parameter in signature.parameters[count:]
    )


def _accepts(parameter: Parameter, wanted: Argument, given: Given, op: str) -> bool:
    native = parameter.type.replace(" &", "&")
    if wanted.type == OPTIONS:
        return given.type in _OPTION_TYPES.get(parameter.name, ())
    if parameter.name.removesuffix("s") != wanted.name.removesuffix("s"):
        return False
    if wanted.type == "Scalar":
        # Filling converts straight to the tensor's dtype, so a small whole number is safe too.
        is_small = given.value is not None and 0 <= given.value <= 2**53
        return native == "double" and (given.type == "float" or (is_small and op == "fill_"))
    if native == f"{TENSOR}&":
        return wanted.type == "Tensor" and given.writable
    if native == f"std::optional<{_INTS}>":
        # Made from a number or from braces, this type dangles or does not compile.
        return wanted.type == "int[]?" and given.type == "int[]"
    cpp = parameter_type(wanted) if wanted.type in STABLE else ""
    return native in (cpp, f"std::optional<{cpp}>")


def _same_default(parameter: Parameter, default: str | None) -> bool:
    """Whether leaving `parameter` out means what leaving it out of the legacy call meant."""
    if parameter.default == "std::nullopt":
        return default in (None, "None", "False")
    if default is None:
        return parameter.default == "false"
    return parameter.default == default_value(default)
