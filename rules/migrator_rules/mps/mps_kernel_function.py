"""Ports torch's `MetalKernelFunction`, the class that the MPS shim wraps.

Before:

    kernel->runCommandBlock([&] {
      kernel->startEncoding();
      kernel->setArg(0, x);
    });

After:

    stable_compat::mps_encode(kernel, [&] {
      STABLE_TORCH_ERROR_CODE_CHECK(aoti_torch_mps_start_encoding(kernel));
      stable_compat::mps_set_args(kernel, 0, x);
    });
"""

from collections.abc import Iterator

from migrator.api import Call, Finding, Name, Span, Unit, fix, manual, on_call, on_name, replace
from migrator_rules.mps.reading.objc import TORCH
from migrator_rules.mps.reading.passes import MAX_BYTES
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


@on_call(
    *(_CLASS + method for method in ("runCommandBlock", "startEncoding", "setArg", "dispatch"))
)
def method(call: Call, unit: Unit) -> Iterator[Finding]:
    kernel, args = call.receiver.span if call.receiver else None, call.args
    if kernel is None or not call.receiver or not call.receiver.dereferenced:
        return
    if call.name == "runCommandBlock":
        yield fix(replace(call, f"stable_compat::mps_encode({kernel}, {args[0]})"))
    elif call.name == "startEncoding":
        yield fix(checked(call.node, f"aoti_torch_mps_start_encoding({kernel})", unit))
    elif call.name == "dispatch":
        yield _dispatch(call, kernel)
    elif len(args) == 2:
        yield fix(replace(call, f"stable_compat::mps_set_args({kernel}, {args[0]}, {args[1]})"))
    elif not 0 < (args[2].value or 0) <= MAX_BYTES:
        why = f"the shim passes 1 to {MAX_BYTES} bytes, and allows no copy in a command block"
        yield manual(call, why, "Give the size as a constant, or put the data in a tensor.")
    else:
        shim = f"torch_mps_set_arg_bytes({kernel}, {args[0]}, {args[1]}, {args[2]})"
        yield fix(checked(call.node, shim, unit))


def _dispatch(call: Call, kernel: Span) -> Finding:
    sizes = (
        str(arg) if arg.written.type.is_integer else f"stable_compat::mps_size({arg})"
        for arg in call.args
    )
    return fix(replace(call, f"stable_compat::mps_dispatch_threads({kernel}, {', '.join(sizes)})"))
