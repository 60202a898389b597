"""Reserves Philox offsets through Python's `Generator.philox_state`, which torch has from 2.14.

The kernel gets the same seed and offset as before, under CUDA graph capture too, and the generator
advances by as much. That call locks the generator itself, so the code's own lock goes. It needs
Python, so the source must be part of a Python extension.

Before:

    auto gen = at::get_generator_or_default<at::CUDAGeneratorImpl>(
        given, at::cuda::detail::getDefaultCUDAGenerator());
      std::lock_guard<std::mutex> lock(gen->mutex_);
      state = gen->philox_cuda_state(4);

After:

    auto gen = stable_compat::cuda_generator(
        given, stable_compat::Generators::default_on());
      state = stable_compat::Generators::philox_state(gen, 4);
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    CannotPort,
    Edit,
    Finding,
    Name,
    Node,
    Release,
    Span,
    Unit,
    change,
    fix,
    keep,
    manual,
    on_call,
    on_name,
    on_node,
    remove,
    replace,
    span_of,
)
from migrator_rules.aten.ops.cpp_types import GENERATOR

_SINCE = Release(2, 14)
_IMPL = "at::CUDAGeneratorImpl"
_LOCKS = ("std::lock_guard", "std::unique_lock", "std::scoped_lock")
_RENAMES = {
    "PhiloxCudaState": "stable_compat::PhiloxCudaState",
    "cuda::philox::unpack": "stable_compat::unpack_philox",
}
_POINTER = re.compile(r"\s*\*")
_AUTO_POINTER = re.compile(r"[\w\s]*\bauto(\s*\*\s*)")


def _require_python_route(call: Call, unit: Unit) -> None:
    if unit.target < _SINCE:
        why = f"a generator gives its Philox state from torch {_SINCE}, and the target is"
        raise CannotPort(f"{why} {unit.target}", f"Pass --target {_SINCE}.", at=call.anchor)
    includes = (line.header for path in unit.files for line in unit.source(path).includes)
    if not unit.module and "torch/extension.h" not in includes:
        raise CannotPort(
            "only Python can reach a generator's Philox state, and this is no Python extension",
            "Call Generator.philox_state(increment) in Python, and pass its tensors to the op.",
            at=call.anchor,
        )


@on_name(*_RENAMES)
def state_name(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(remove(name.statement) if name.before else replace(name, _RENAMES[name.key]))


@on_call("at::PhiloxCudaState::*")
def state_member(call: Call, unit: Unit) -> Iterator[Finding]:
    yield keep(call)


@on_call("at::cuda::detail::getDefaultCUDAGenerator")
def default_generator(call: Call, unit: Unit) -> Iterator[Finding]:
    _require_python_route(call, unit)
    yield fix(replace(span_of(call.name_span or call), "stable_compat::Generators::default_on"))


@on_call("at::get_generator_or_default", "at::check_generator", "at::Generator::get")
def implementation(call: Call, unit: Unit) -> Iterator[Finding]:
    """A stable Generator takes the place of the pointer to its implementation."""
    if call.type.pointee and call.type.pointee.name == _IMPL:
        _require_python_route(call, unit)
        text = (
            f"{call.receiver}" if call.receiver else f"stable_compat::cuda_generator{call.brackets}"
        )
        yield fix(replace(call, text), *_without_star(call.node.outermost.parent))


def _without_star(variable: Node | None) -> Iterator[Edit]:
    if variable and variable.kind == "VAR_DECL" and (found := _AUTO_POINTER.match(variable.text)):
        path, start, _ = span_of(variable)
        yield replace(Span(path, start + found.start(1), start + found.end(1)), " ")


@on_name("CUDAGeneratorImpl")
def implementation_pointer(name: Name, unit: Unit) -> Iterator[Finding]:
    if star := _POINTER.match(unit.source(name.span.path).text, name.span.end):
        is_spaced = unit.source(name.span.path).text[star.end()].isspace()
        pointer = name.span._replace(end=star.end())
        yield fix(replace(pointer, GENERATOR if is_spaced else f"{GENERATOR} "))


@on_call(f"{_IMPL}::philox_cuda_state")
def reserve(call: Call, unit: Unit) -> Iterator[Finding]:
    _require_python_route(call, unit)
    if call.receiver and call.receiver.dereferenced:
        arguments = f"{span_of(call.receiver)}, {call.args[0]}"
        yield fix(replace(call, f"stable_compat::Generators::philox_state({arguments})"))
        yield change(
            call,
            "the Philox state now comes from Python, so this call takes the GIL and needs a "
            "running interpreter; the generator is locked during this call alone",
        )


@on_node("VAR_DECL")
def generator_lock(variable: Node, unit: Unit) -> Iterator[Finding]:
    """It would be held while the GIL is awaited, which can deadlock."""
    if variable.type.template not in _LOCKS or not any(map(_is_its_mutex, variable.walk())):
        return
    scope = variable.function.walk() if variable.function else ()
    is_used = any(x.kind == "DECL_REF_EXPR" and x.declaration == variable for x in scope)
    made = variable.initializer.bare.call if variable.initializer else None
    if variable.statement and made and len(made.args) == 1 and not is_used:
        yield fix(remove(variable.statement))
    else:
        why = "a generator's mutex is out of reach, and this lock does more than guard a scope"
        yield manual(variable, why, "Lock it with a plain std::lock_guard.")


def _is_its_mutex(node: Node) -> bool:
    member = node.declaration if node.kind == "MEMBER_REF_EXPR" else None
    return member is not None and member.qualified in (
        "c10::GeneratorImpl::mutex_",
        "at::Generator::mutex",
    )
