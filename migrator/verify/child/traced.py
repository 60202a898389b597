"""Finds out whether a call works under one of torch's tools, such as the compiler or opcheck.

It works if the tool takes it and gives what the same build gives in eager mode.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from migrator.verify.arguments import Arguments
from migrator.verify.child.observe import WRITTEN, observe
from migrator.verify.child.stand_ins import restored
from migrator.verify.child.targets import op_behind, resolve
from migrator.verify.child.tracers import TRACERS, Flat, flattened
from migrator.verify.observation import Observation, distance, rounding_limit
from migrator.verify.recording import Call
from migrator.verify.schemas import determinism_flag
from migrator.verify.variants import AS_RECORDED, GRADIENTS, OPCHECK, Variant

_CHECKS_OF_REGISTRATION = ("test_schema", "test_autograd_registration", "test_faketensor")
_CHECK_OF_VALUES = "test_aot_dispatch_dynamic"


def observe_under(
    tool: str, function: Callable[..., Any], call: Call, fill: Callable[[bool], None]
) -> Observation:
    """`fill` puts one of two kinds of bytes into fresh memory."""
    of_tensors = replace(call, parameters=list(AS_RECORDED.inputs(call).tensors(call.parameters)))

    def flat_call(variant: Variant) -> tuple[Flat, tuple[torch.Tensor, ...]]:
        return flattened(function, *restored(tuple(variant.inputs(call)), {}))

    def run(variant: Variant, stand_in: Flat | None = None, other: bool = False) -> Observation:
        flat, tensors = flat_call(variant)
        fill(other)
        return observe(stand_in or flat, of_tensors, Arguments(list(tensors), {}), variant.mode)

    has_gradients = tool in ("torch.compile", "fullgraph", OPCHECK) and _is_pure(run(GRADIENTS))
    variant = GRADIENTS if has_gradients else AS_RECORDED
    eager = run(variant)
    if eager.error:
        return Observation(skipped="the call raises in eager mode")
    eager.measure_against([run(variant, other=True), run(variant)])
    is_repeatable = not (eager.skipped or eager.is_unsettled)
    try:
        if tool == OPCHECK:
            return _opcheck(call, variant, is_repeatable and not eager.unrepeatable)
        traced = run(variant, TRACERS[tool](*flat_call(variant)))
    except Exception as error:
        return Observation(error=str(error) or " ", error_type=type(error).__name__)
    if traced.error:
        return Observation(error=traced.error, error_type=traced.error_type, phase=traced.phase)
    # A batch is a copy of the inputs, so writes to it do not show.
    slots = {slot for slot in (*eager.tensors, *traced.tensors) if is_repeatable}
    slots -= {slot for slot in slots if tool == "torch.vmap" and slot.startswith("input")}
    return Observation(
        unlike_eager=min((x for x in slots if _differs(eager, traced, x)), default="")
    )


def _is_pure(seen: Observation) -> bool:
    """Whether the call records a gradient and writes no input, so that any may require one."""
    facts = seen.facts.values()
    has_gradient = any(fact.get("requires_grad") == "True" for fact in facts)
    return has_gradient and not seen.error and all(fact.get("writes") != WRITTEN for fact in facts)


def _differs(eager: Observation, traced: Observation, slot: str) -> bool:
    expected, actual = eager.tensors.get(slot), traced.tensors.get(slot)
    if expected is None or actual is None:
        # The compiler gives zeros for a gradient that eager mode leaves out.
        return not (slot.startswith("gradient") and actual is not None and not actual.any())
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return True
    wrong = distance(expected, actual) > rounding_limit(expected.dtype)
    return bool((wrong & ~eager.unrepeatable[slot] if slot in eager.unrepeatable else wrong).any())


def _opcheck(call: Call, variant: Variant, with_values: bool) -> Observation:
    op, (args, kwargs) = op_behind(call.target), variant.inputs(call)
    if op is None:
        return Observation(error="it is no op", error_type="TypeError")
    args, kwargs = restored((args, kwargs), {})
    if "::" not in call.target:  # The function has the defaults, and the op has none.
        bound = inspect.signature(resolve(call.target)).bind(*args, **kwargs)
        bound.apply_defaults()
        args, kwargs = [getattr(x, "value", x) for x in bound.arguments.values()], {}
    elif flag := determinism_flag(call.parameters, op._schema):
        kwargs[flag] = False
    checks = [*_CHECKS_OF_REGISTRATION, *[_CHECK_OF_VALUES] * with_values]
    found = torch.library.opcheck(op, tuple(args), kwargs, test_utils=checks, raise_exception=False)
    failed = {check: error for check, error in found.items() if error != "SUCCESS"}
    text = "".join(f"{check}: {error}\n" for check, error in failed.items())
    return Observation(
        error=text, error_type="OpCheckError" * bool(failed), failed_checks=[*failed]
    )
