"""Boxes each kernel that `m.impl` registers.

`TORCH_BOX` would misread an `int`, a `float` or, on Windows, a `long`. A kernel with such types, or
one that returns a reference, goes through an adapter that converts and checks them. So does a
lambda. A kernel with a type that cannot be boxed, such as a struct, blocks the op.

Before:

    m.impl("b", same).impl("c", &clear_);  // clear_ returns at::Tensor&

After:

    m.impl("b", TORCH_BOX(&same)).impl("c", stable_compat::boxed<&clear_>());
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import (
    Call,
    CannotPort,
    Finding,
    Span,
    Unit,
    fix,
    manual,
    on_call,
    on_text,
    quote,
    replace,
    span_of,
)
from migrator_rules.registration.boundary import refusing
from migrator_rules.registration.definitions import is_stamped, literal_name
from migrator_rules.registration.dispatch_keys import library_for, meta_caveat, split_key
from migrator_rules.registration.kernels import kernel_of, string_in, string_leak
from migrator_rules.registration.scalars import forwarding, private_name


@on_call("torch::Library::impl")
@refusing
def op_kernel(call: Call, unit: Unit) -> Iterator[Finding]:
    name = call.args[0]
    key, argument = split_key(call.args[1:])
    kernel = kernel_of(argument, unit)
    renamed = []
    if kernel.takes_scalar:
        if is_stamped(call, unit):
            raise CannotPort("a macro registers a kernel that takes a Scalar", "Write it out.")
        renamed = [replace(span_of(name), quote(private_name(literal_name(name))))]
        yield from forwarding(kernel, literal_name(name), span_of(call.anchor or call))
    if not key:
        edit = replace(span_of(argument), kernel.box())
    elif call.receiver and call.receiver.bare.kind == "DECL_REF_EXPR" and _is_discarded(call):
        library = library_for(key, call, string_in(name) or "", unit)
        edit = replace(span_of(call), f"{library}.impl({name}, {kernel.box()})")
    else:
        raise CannotPort(
            "a kernel for one dispatch key is registered in a chain of calls",
            "Give the call a statement of its own.",
        )
    # The adapter also fits the other kernels that the same macro registers.
    yield fix(edit, *renamed, preference=kernel.needs_adapter)
    yield from meta_caveat(key, call)
    yield from string_leak(kernel, span_of(call.anchor or call), unit)


def _is_discarded(call: Call) -> bool:
    parent = call.node.outermost.parent
    return parent is None or parent.kind != "MEMBER_REF_EXPR"


@on_text()
def untyped_kernel(unit: Unit) -> Iterator[Finding]:
    """A registration in a branch that no parse saw would break only the build that takes it."""
    for branch in unit.coverage.inactive:
        source = unit.source(branch.path)
        if not any("TORCH_LIBRARY" in name or "PYBIND11" in name for name in source.names):
            continue
        run = source.code
        for at in range(run.index_at(branch.start) + 1, run.index_at(branch.end) + 1):
            if run.text(at) in ("impl", "def") and run.text(at - 1) + run.text(at + 1) == ".(":
                place = Span(branch.path, run.tokens[at].start, run.tokens[at].end)
                if len(run.split(at + 1)) > 1 and not _is_disabled(place, unit):
                    why = (
                        "this registration stands in an #if branch that could not be compiled here"
                    )
                    yield manual(place, why, "Pass the -D and -I flags that it needs after `--`.")


def _is_disabled(place: Span, unit: Unit) -> bool:
    around = unit.source(place.path).branches_at(place.start)
    return any([token.text for token in branch.chain[-1].run.tokens] == ["0"] for branch in around)
