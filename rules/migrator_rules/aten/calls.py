"""What the rules of this folder share: spelling a call to an op, with the wrapper that it needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from migrator.api import Call, CannotPort, Finding, Helper, Node, Unit, change, fix, manual, replace
from migrator_rules.aten.ops.cpp_types import schema_type
from migrator_rules.aten.ops.form import Form, forms, resolve, resolve_forwarder
from migrator_rules.aten.ops.lowering import Known
from migrator_rules.aten.ops.native import Given, native_name
from migrator_rules.aten.ops.schema import Argument, catalog
from migrator_rules.aten.ops.wrapper import wrap
from migrator_rules.aten.spelling import Operands, applied

_IN_PYTHON = "Do this step in Python, or compose it from ops that take only tensors."
_LOWERED = (
    "an op that takes a Scalar runs as its Tensor form: it may word an error differently, and a "
    "number that does not fit the tensor's dtype may wrap or become infinite where ATen threw"
)
_LOWERED_OUT = "an `out` tensor that a Scalar op resizes takes the strides of the functional result"


def form_of(call: Call, unit: Unit) -> Form | None:
    """The op that a function of `at` or `torch`, or a method of a tensor, stands for."""
    scope = call.qualified.rpartition("::")[0]
    if scope in ("torch::fft", "torch::linalg", "torch::special"):
        name = f"{scope.removeprefix('torch::')}_{call.name}"
        types = [each.type.name for each in call.callee.params]
        return resolve_forwarder(catalog(unit.torch_include), name, types)
    if scope not in ("at", "torch", "at::Tensor") or call.template_span or call.operator:
        return None
    parameters = [(each.name, each.type.name) for each in call.callee.params]
    is_method = scope == "at::Tensor"
    return resolve(catalog(unit.torch_include), call.name, parameters, is_method=is_method)


def form_named(key: str, unit: Unit) -> Form:
    ops = catalog(unit.torch_include)
    schema = ops.find(key)
    assert schema, f"this torch has no op aten::{key}"
    return next(forms(schema, ops))


def call_op(
    call: Call, form: Form, operands: Sequence[Node], unit: Unit, *, first: Node | None = None
) -> Iterator[Finding]:
    """Replaces `call` with the op applied to `operands`, of which C++ evaluated `first` first."""
    if why := unit.surface.lacks_op(form.schema.key):
        advice = "Use another op, or raise --target if a later release has this one."
        yield manual(call, f"aten::{form.schema.key} {why}", advice)
        return
    if problem := _bad_operand(form, operands):
        yield manual(call, *problem)
        return
    given = [_given(each) for each in operands]
    needs_reference = bool(form.schema.outs or form.schema.is_in_place) and not _is_discarded(call)
    if native := native_name(form, given, unit.surface, needs_reference=needs_reference):
        yield _rewrite(call, native, operands, unit, first)
        return
    try:
        wrapper = wrap(form, catalog(unit.torch_include))
    except CannotPort as error:
        yield manual(call, f"aten::{form.schema.key} cannot be called: {error}", _IN_PYTHON)
        return
    known = _known(form, operands)
    if not wrapper.lowering.covers(known):
        why = f"aten::{form.schema.key} can be lowered only for some literal arguments, not these"
        yield manual(call, why, _IN_PYTHON)
        return
    name = f"stable_compat::{wrapper.name}"
    yield _rewrite(call, name, operands, unit, first, Helper(wrapper.identity, wrapper.code))
    if difference := wrapper.lowering.difference(known):
        yield change(call, f"{form.name} takes a Scalar and is computed another way: {difference}")
    if form.schema.scalars:
        yield change(call, _LOWERED)
        if form.schema.outs:
            yield change(call, _LOWERED_OUT)


def call_helper(
    call: Call, name: str, operands: Operands, unit: Unit, *, first: Node | None = None
) -> Finding:
    """Replaces `call` with a function that is not generated."""
    return _rewrite(call, name, operands, unit, first)


def _rewrite(
    call: Call, name: str, operands: Operands, unit: Unit, first: Node | None, *helpers: Helper
) -> Finding:
    if call.form == "function" and call.name_span:
        edit = replace(call.name_span, name)
    else:
        edit = replace(call, applied(call, name, operands, first, unit))
    # A wrapper takes all that a native function does, so it wins where expansions disagree.
    return fix(edit, at=call, helpers=helpers, preference=len(helpers))


def _bad_operand(form: Form, operands: Sequence[Node]) -> tuple[str, str] | None:
    for parameter, operand in zip(form.parameters, operands, strict=False):
        given = operand.written.type.template
        if parameter.type == "Generator?" and given != "std::nullopt_t":
            return (
                "a generator cannot be passed through the stable ABI",
                "Draw the random numbers in Python and pass them in as a tensor.",
            )
        if parameter in form.schema.scalars and given.endswith("complex"):
            return "a complex number cannot be passed as a Scalar", "Pass it as a 0-dim tensor."
    return None


def _given(operand: Node) -> Given:
    text = "".join(operand.text.split()) if operand.span else ""
    if text.startswith("{"):
        return Given("{}" if text == "{}" else "{...}")
    bare = operand.bare
    named = bare.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") and not operand.dereferenced
    return Given(schema_type(bare.type.name), named and not bare.type.is_const, bare.value)


def _is_discarded(call: Call) -> bool:
    parent = call.node.outermost.parent
    return parent is not None and parent.kind.endswith("_STMT") and parent.kind != "RETURN_STMT"


def _known(form: Form, operands: Sequence[Node]) -> Known:
    passed = {each.name: node for each, node in zip(form.parameters, operands, strict=False)}
    return {
        each.name: _facts(passed[each.name].bare) if each.name in passed else _default_facts(each)
        for each in form.schema.scalars
    }


def _facts(number: Node) -> frozenset[float | str]:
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
