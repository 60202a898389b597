"""Gives code that needs more of a stream than its handle a small class that knows its device.

Guards and events take that class. A stream that is only launched on stays a `cudaStream_t`.

Before:

    auto side = at::cuda::getStreamFromPool();
    ready.record(at::cuda::getCurrentCUDAStream());
    at::cuda::CUDAStreamGuard guard(side);

After:

    auto side = stable_compat::CUDAStream::from_pool();
    ready.record(stable_compat::CUDAStream::current());
    stable_compat::CUDAStreamGuard guard(side);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, change, fix, manual, on_call, replace, span_of

_STREAM = "c10::cuda::CUDAStream"
_FACTORIES = {"getCurrentCUDAStream": "current", "getDefaultCUDAStream": "default_on"}
# A bare handle serves for these methods.
_HANDLE_METHODS = ("stream", "synchronize")


@on_call(*(f"c10::cuda::{name}" for name in _FACTORIES))
def stream_object(call: Call, unit: Unit) -> Iterator[Finding]:
    if _needs_object(call.node) or (call.name == "getDefaultCUDAStream" and call.args):
        factory = f"stable_compat::CUDAStream::{_FACTORIES[call.name]}"
        yield fix(replace(span_of(call.name_span or call), factory), preference=1)
    elif call.name == "getDefaultCUDAStream":
        yield fix(replace(call, "cudaStream_t(nullptr)"))


@on_call(f"{_STREAM}::stream", f"{_STREAM}::synchronize")
def handle_method(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.receiver is None or not _is_bare_handle(call.receiver):
        yield fix(at=call)
    elif call.name == "stream":
        yield fix(replace(call, f"{call.receiver}"))
    else:
        yield fix(replace(call, f"STD_CUDA_CHECK(cudaStreamSynchronize({call.receiver}))"))


@on_call("c10::cuda::getStreamFromPool")
def stream_from_pool(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.args and not call.callee.params[0].type.is_bool:
        why = "the stable ABI's stream pool has only a high and a normal priority"
        yield manual(call.args[0], why, "Pass `true` for a high priority, and else `false`.")


@on_call(
    "c10::cuda::setCurrentCUDAStream", f"{_STREAM}Guard::*", "c10::cuda::OptionalCUDAStreamGuard::*"
)
def made_current(call: Call, unit: Unit) -> Iterator[Finding]:
    if call.args:
        yield change(
            call,
            "a stream that the extension makes current has the same handle, but Python sees it as "
            "an external stream; compare streams by `cuda_stream`",
        )


def _is_bare_handle(stream: Node) -> bool:
    node = stream.bare
    variable = node.declaration if node.kind == "DECL_REF_EXPR" else None
    if variable and _is_auto(variable) and variable.initializer:
        made = variable.initializer.bare.call
        return _gives_handle(made) and not any(map(_needs_object, _uses(variable, stream)))
    return _gives_handle(node.call)


def _gives_handle(call: Call | None) -> bool:
    if call is None or not call.callee.is_legacy:
        return False
    return call.name == "getCurrentCUDAStream" or (call.name in _FACTORIES and not call.args)


def _needs_object(stream: Node) -> bool:
    whole = stream.outermost
    user = whole.parent
    if user is None or whole.type.is_pointer:
        return False
    if user.kind == "MEMBER_REF_EXPR":
        return bool(user.name) and user.name not in _HANDLE_METHODS
    if user.kind == "VAR_DECL" and _is_auto(user) and stream.call and user.function:
        return any(map(_needs_object, _uses(user, user)))
    # A capture needs nothing, and a template's unresolved call is typed in its instantiations.
    return user.kind != "LAMBDA_EXPR" and (user.kind != "CALL_EXPR" or user.call is not None)


def _is_auto(variable: Node) -> bool:
    return variable.kind == "VAR_DECL" and not any(
        child.kind == "TYPE_REF" for child in variable.children
    )


def _uses(variable: Node, inside: Node) -> Iterator[Node]:
    nodes = inside.function.walk() if inside.function else ()
    return (node for node in nodes if node.kind == "DECL_REF_EXPR" and node.declaration == variable)
