"""Reports each legacy name, call or macro that no other rule took.

A call that merely still compiles could mean something else, so nothing passes by default.

Before:

    c10::Dict<int64_t, double>* weights = nullptr;

After:

    std::map<int64_t, double>* weights = nullptr;  // by hand
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Macro,
    Name,
    Span,
    Type,
    Unit,
    manual,
    on_call,
    on_macro,
    on_name,
    on_text,
)
from migrator_rules.tensor.newer_target import first_release_with, needs_newer_target
from migrator_rules.tensor.rename import renames
from migrator_rules.tensor.using_namespace import is_unused_using

_ADVICE = "Rewrite it with torch::stable or plain C++, or move it to Python."
# The stable headers define these for a device compiler alone, so the tables lack them.
_DEVICE_MACROS = (
    "C10_LAUNCH_BOUNDS_1",
    "C10_LAUNCH_BOUNDS_2",
    "C10_MAX_THREADS_PER_BLOCK",
    "C10_MIN_BLOCKS_PER_SM",
)
# Types that rules other than `rename` port.
_PORTED_TYPES = ("Scalar", "TensorOptions", "OptionalArrayRef", "IListRef", "SymInt", "Generator")
_BUILD_SWITCH = re.compile(r"(AT_\w+_ENABLED|CAFFE2_\w+)")


def _report(spelled: str, place: Span, cause: str = "") -> Finding:
    return manual(place, f"no rule ports `{spelled}`" + (f": {cause}" if cause else ""), _ADVICE)


def _cause(call: Call, unit: Unit) -> str:
    """The argument whose type has no stable form, or else the header that declares the callee."""
    parameters = call.callee.params
    for position, (argument, parameter) in enumerate(zip(call.args, parameters, strict=False), 1):
        for kind in (argument.written.type, parameter.type):
            if unstable := _unstable_type(kind):
                named = f" (`{parameter.name}`)" if parameter.name else ""
                return (
                    f"argument {position}{named} is of type `{unstable}`, which has no stable form"
                )
    overload = ", ".join(param.type.name for param in parameters[: len(call.args)])
    header = unit.tree.torch_header(call.callee.file)
    return f"the form that takes ({overload}) is declared in <{header}>, outside the stable ABI"


def _unstable_type(kind: Type) -> str:
    kind = kind.pointee or kind
    root, _, key = kind.template.partition("::")
    if root in ("at", "c10", "torch") and key not in renames() and key not in _PORTED_TYPES:
        return kind.template
    return next(filter(None, map(_unstable_type, kind.arguments)), "")


@on_name(fallback=True)
def unported_name(name: Name, unit: Unit) -> Iterator[Finding]:
    full = "::".join(name.parts)
    is_call = any(
        call.callee.is_legacy and call.anchor and call.anchor.end == name.span.end
        for call in unit.calls_in(name.span)
    )
    if is_call or is_unused_using(name, unit):
        return
    if name.is_qualified and not unit.surface.has(full):
        stable = f"torch::headeronly::{name.key}"
        since = first_release_with(stable)
        if since and since > unit.target:
            yield needs_newer_target(name, f"`{full}`", stable, unit)
        else:
            yield _report(full, name.span)


@on_call(fallback=True)
def unported_call(call: Call, unit: Unit) -> Iterator[Finding]:
    # An implicit conversion follows from the types, which are reported where they are spelled.
    if call.callee.is_legacy and call.anchor and not call.converted:
        if not _is_in_autograd_function(call):
            yield _report(call.qualified, call.name_span or call.anchor, _cause(call, unit))


def _is_in_autograd_function(call: Call) -> bool:
    """Such a class is a dead end as a whole, so its parts need no reports of their own."""
    method = call.node.function
    members = (
        method.owner.children if method and method.owner and method.kind == "CXX_METHOD" else []
    )
    bases = (member.type for member in members if member.kind == "CXX_BASE_SPECIFIER")
    return any(base.template == "torch::autograd::Function" for base in bases)


@on_macro("AT_*", "TORCH_*", "C10_*", "CAFFE_*", "THC*", "PYBIND11_*", fallback=True)
def unported_macro(macro: Macro, unit: Unit) -> Iterator[Finding]:
    name = macro.name
    known = name in unit.defines or name in _DEVICE_MACROS or unit.surface.has(name)
    if (
        macro.called
        and not known
        and (macro.anchor.path, macro.anchor.end) not in unit.coverage.own
    ):
        yield _report(name, macro.anchor)


@on_macro("FLAGS_caffe2_*", "FLAGS_torch_*", fallback=True)
def unported_flag(macro: Macro, unit: Unit) -> Iterator[Finding]:
    """c10 declares its command-line flags outside every namespace."""
    if (macro.anchor.path, macro.anchor.end) not in unit.coverage.own:
        yield _report(macro.name, macro.anchor)


@on_text()
def unported_condition(unit: Unit) -> Iterator[Finding]:
    """A macro that ATen's headers no longer define would switch the branch in silence."""
    for path in unit.files:
        for directive in unit.source(path).conditions:
            for token in directive.run.tokens:
                place = Span(path, token.start, token.end)
                is_known = token.text in unit.defines or place in unit.legacy_conditions
                if _BUILD_SWITCH.fullmatch(token.text) and not is_known:
                    why = (
                        f"`{token.text}` describes torch's own build, which stable code cannot see"
                    )
                    yield manual(place, why, "Test a macro that your own build defines.")
