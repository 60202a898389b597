"""Ports torch's `MetalKernelFunction`, the class that the MPS shim wraps.

Before:

    kernel->runCommandBlock([&] {
      kernel->startEncoding();
      kernel->setArg(0, x);
      kernel->dispatch(x.numel());
    });

After:

    stable_compat::mps_encode(kernel, [&] {
      STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_start_encoding(kernel));
      stable_compat::mps_set_args(kernel, 0, x);
      stable_compat::mps_dispatch_threads(kernel, x.numel());
    });
"""

from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Span, Unit, fix, manual, on_call, on_name, replace
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.limits import is_uncapped
from migrator_rules.mps.reading.objc import TORCH
from migrator_rules.mps.reading.statements import checked

_CLASS = f"{TORCH}MetalKernelFunction::"


@on_name("native::mps::MetalKernelFunction")
def pointer_type(name: Name, unit: Unit) -> Iterator[Finding]:
    run, first = unit.source(name.span.path).locate(name.span.start)
    last = run.index_at(name.span.end - 1) + 1
    if run.text(first - 2) == "shared_ptr":
        first = run.name_start(first - 2)
    elif run.text(last) != "*":
        return
    span = Span(name.span.path, run.tokens[first].start, run.tokens[last].start + 1)
    space = " " * unit.text(span._replace(start=span.end, end=span.end + 1)).isidentifier()
    yield fix(replace(span, f"AOTIMetalKernelFunctionHandle{space}"))


@on_call(*(_CLASS + each for each in ("runCommandBlock", "startEncoding", "setArg", "dispatch")))
def method(call: Call, unit: Unit) -> Iterator[Finding]:
    kernel, args = call.receiver.span if call.receiver else None, call.args
    if kernel is None or not call.receiver or not call.receiver.dereferenced:
        return
    if call.name == "runCommandBlock":
        yield fix(replace(call, f"stable_compat::mps_encode({kernel}, {args[0]})"))
    elif call.name == "startEncoding":
        yield fix(checked(call.node, f"aoti_torch_mps_start_encoding({kernel})", unit))
    elif call.name == "dispatch":
        yield _dispatch(call, kernel, unit)
    elif len(args) == 2:
        yield fix(replace(call, f"stable_compat::mps_set_args({kernel}, {args[0]}, {args[1]})"))
    else:
        shim = f"torch_mps_set_arg_bytes({kernel}, {args[0]}, {args[1]}, {args[2]})"
        yield fix(checked(call.node, shim, unit))


def _dispatch(call: Call, kernel: Span, unit: Unit) -> Finding:
    if len(call.args) == 2 and is_uncapped(call.args[1], flow_of(unit)):
        why = "the group size comes from the pipeline's limit, which the shim hides"
        return manual(call, why, "Leave the group size out, or cap it with a constant.")
    sizes = (
        str(each) if each.written.type.is_integer else f"stable_compat::mps_size({each})"
        for each in call.args
    )
    return fix(replace(call, f"stable_compat::mps_dispatch_threads({kernel}, {', '.join(sizes)})"))
