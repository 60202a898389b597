"""What the rules of this folder share: spelling a call to an op, with the wrapper that it needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from migrator.api import Call, CannotPort, Finding, Helper, Node, Unit, change, fix, manual, replace
from migrator_rules.aten import differences
from migrator_rules.aten.generator import missing_generator
from migrator_rules.aten.ops.cpp_types import schema_type
from migrator_rules.aten.ops.form import Form, forms, resolve, resolve_forwarder
from migrator_rules.aten.ops.lowering import Known
from migrator_rules.aten.ops.native import Given, native_name
from migrator_rules.aten.ops.schema import Argument, catalog
from migrator_rules.aten.ops.wrapper import wrap
from migrator_rules.aten.spelling import Operands, applied

_IN_PYTHON = "Do this step in Python, or compose it from ops that take only tensors."
# Namespaces whose functions only call an op, each with what that op's name starts with.
_FORWARDERS = {
    "torch::fft": "fft_",
    "torch::linalg": "linalg_",
    "torch::special": "special_",
    "torch::utils": "",
}
_POSITIONS = ("dim", "dim0", "dim1", "start_dim", "end_dim", "index", "start")


def form_of(call: Call, unit: Unit) -> Form | None:
    """The op that a function of `at` or `torch`, or a method of a tensor, stands for."""
    scope = call.qualified.rpartition("::")[0]
    if scope in _FORWARDERS:
        name = _FORWARDERS[scope] + call.name
        types = [parameter.type.name for parameter in call.callee.params]
        return resolve_forwarder(catalog(unit.torch_include), name, types)
    if scope not in ("at", "torch", "at::Tensor") or call.template_span or call.operator:
        return None
    parameters = [(parameter.name, parameter.type.name) for parameter in call.callee.params]
    is_method = scope == "at::Tensor"
    return resolve(catalog(unit.torch_include), call.name, parameters, is_method=is_method)


def form_named(key: str, unit: Unit) -> Form:
    ops = catalog(unit.torch_include)
    schema = ops.find(key)
    assert schema, f"this torch has no op aten::{key}"
    return next(forms(schema, ops))


def call_op(
    call: Call, form: Form, operands: Operands, unit: Unit, *, first: Node | None = None
) -> Iterator[Finding]:
    """Replaces `call` with the op applied to `operands`, of which C++ evaluated `first` first.

    An operand that is text stands for the parameter's default.
    """
    if why := unit.surface.lacks_op(form.schema.key):
        advice = "Use another op, or raise --target if a later release has this one."
        yield manual(call, f"aten::{form.schema.key} {why}", advice)
        return
    pairs = zip(form.parameters, operands, strict=False)
    passed = {parameter.name: node for parameter, node in pairs if isinstance(node, Node)}
    generator = passed.get("generator")
    has_generator = bool(generator and generator.written.type.template != "std::nullopt_t")
    if has_generator and (problem := missing_generator(unit)):
        yield manual(call, *problem)
        return
    given = [_given(operand) for operand in operands]
    needs_reference = bool(form.schema.outs or form.schema.is_in_place) and not is_discarded(call)
    native = native_name(form, given, unit.surface, needs_reference=needs_reference)
    if native and not _may_raise_index_error(passed):
        yield from call_op_helper(call, native, operands, unit, first=first)
        return
    try:
        wrapper = wrap(form, catalog(unit.torch_include), takes_generator=has_generator)
    except CannotPort as error:
        yield manual(call, f"aten::{form.schema.key} cannot be called: {error}", _IN_PYTHON)
        return
    known = _known(form, passed)
    if not wrapper.lowering.covers(known):
        why = f"aten::{form.schema.key} can be lowered only for some literal arguments, not these"
        yield manual(call, why, _IN_PYTHON)
        return
    name = f"stable_compat::{wrapper.name}"
    yield _rewrite(call, name, operands, unit, first, Helper(wrapper.identity, wrapper.code))
    yield change(call, differences.INNER_ERROR)
    if difference := wrapper.lowering.difference(known):
        yield change(call, f"{form.name} takes a Scalar and is computed another way: {difference}")
    if form.schema.scalars:
        yield change(call, differences.LOWERED)
        yield change(call, differences.LOWERED_CHECKS)
        if not all(known.values()):
            yield change(call, differences.ANY_NUMBER)
        if form.schema.outs:
            yield change(call, differences.LOWERED_OUT)


def call_wrapper(
    call: Call, key: str, operands: Operands, unit: Unit, *, first: Node | None = None
) -> Iterator[Finding]:
    """Replaces `call` with the generated wrapper of an op that takes no Scalar."""
    wrapper = wrap(form_named(key, unit), catalog(unit.torch_include))
    helper = Helper(wrapper.identity, wrapper.code)
    yield _rewrite(call, f"stable_compat::{wrapper.name}", operands, unit, first, helper)
    yield change(call, differences.INNER_ERROR)


def call_helper(
    call: Call, name: str, operands: Operands, unit: Unit, *, first: Node | None = None
) -> Finding:
    """Replaces `call` with a function that is not generated."""
    return _rewrite(call, name, operands, unit, first)


def call_op_helper(
    call: Call, name: str, operands: Operands, unit: Unit, *, first: Node | None = None
) -> Iterator[Finding]:
    """`call_helper` for a function that runs an ATen op, and so can fail inside ATen."""
    yield _rewrite(call, name, operands, unit, first)
    yield change(call, differences.INNER_ERROR)


def _rewrite(
    call: Call, name: str, operands: Operands, unit: Unit, first: Node | None, *helpers: Helper
) -> Finding:
    if call.form == "function" and call.name_span and list(operands) == call.args:
        edit = replace(call.name_span, name)
    else:
        edit = replace(call, applied(call, name, operands, first, unit))
    # A wrapper takes all that a native function does, so it wins where expansions disagree.
    return fix(edit, at=call, helpers=helpers, preference=len(helpers))


def _may_raise_index_error(passed: Mapping[str, Node]) -> bool:
    """True if a dim or an index is chosen at run time. torch's wrappers lose the error's type."""
    positions = (passed[name].bare for name in _POSITIONS if name in passed)
    return any(operand.type.is_integer and operand.value is None for operand in positions)


def _given(operand: Node | str) -> Given:
    if isinstance(operand, str):
        return Given("{}")
    text = "".join(operand.text.split()) if operand.span else ""
    if text.startswith("{"):
        return Given("{}" if text == "{}" else "{...}")
    bare = operand.bare
    named = bare.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") and not operand.dereferenced
    return Given(schema_type(bare.type.name), named and not bare.type.is_const, bare.value)


def is_discarded(call: Call) -> bool:
    parent = call.node.outermost.parent
    return parent is not None and parent.kind.endswith("_STMT") and parent.kind != "RETURN_STMT"


def _known(form: Form, passed: Mapping[str, Node]) -> Known:
    return {
        scalar.name: _facts(passed[scalar.name].bare)
        if scalar.name in passed
        else _default_facts(scalar)
        for scalar in form.schema.scalars
    }


def _unwrapped(number: Node) -> Node:
    """The number inside `Scalar(1)` or `std::optional<Scalar>(1)`."""
    while number.type.name in ("c10::Scalar", "std::optional<c10::Scalar>"):
        if number.kind == "CXX_FUNCTIONAL_CAST_EXPR":
            number = number.children[-1].bare
        elif number.call and number.call.form == "constructor" and len(number.call.args) == 1:
            number = number.call.args[0].bare
        else:
            break
    return number


def _facts(number: Node) -> frozenset[float | str]:
    number = _unwrapped(number)
    kind = number.type
    if kind.template == "std::nullopt_t":
        return frozenset(["none"])
    if not (kind.is_integer or kind.is_floating):
        return frozenset()
    facts: list[float | str] = ["integer" if kind.is_integer else "floating"]
    return frozenset(facts if number.value is None else [*facts, number.value])


def _default_facts(argument: Argument) -> frozenset[float | str]:
    default = argument.default or "None"
    if default == "None":
        return frozenset(["none"])
    return frozenset([float(default), "floating" if "." in default else "integer"])
