"""Ports `at::Generator`, which the stable ABI has from torch 2.13.

ATen's random ops draw the same numbers from it. Of its state, only `philox-state` is in reach.

Before:

    at::Tensor noise(const at::Tensor& x, std::optional<at::Generator> random);

After:

    torch::stable::Tensor noise(
        const torch::stable::Tensor& x, std::optional<torch::stable::Generator> random);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Unit, fix, keep, manual, on_call, on_name, replace
from migrator_rules.aten.ops.cpp_types import GENERATOR


def missing_generator(unit: Unit) -> tuple[str, str] | None:
    """Why the target release cannot take a generator, and what to do about it."""
    if unit.surface.has(GENERATOR):
        return None
    return (
        f"a Generator crosses the stable ABI only from torch 2.13, and the target is {unit.target}",
        "Pass --target 2.13, or draw the random numbers in Python and pass them in as a tensor.",
    )


@on_name("Generator")
def port_type(name: Name, unit: Unit) -> Iterator[Finding]:
    if problem := missing_generator(unit):
        yield manual(name, *problem)
    else:
        yield fix(replace(name, GENERATOR))


@on_call("at::Generator::Generator", "at::Generator::operator=", "at::Generator::device")
def keep_member(call: Call, unit: Unit) -> Iterator[Finding]:
    """The stable type can be copied and asked for its device, but not made from nothing."""
    if call.operands and call.operands[0].type.name == "at::Generator":
        yield keep(call)
