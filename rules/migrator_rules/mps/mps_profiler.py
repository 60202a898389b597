"""Removes calls of torch's MPS profiler and Metal's debug labels, which the shim has no hook for.

The report says so. A comment about the profiler directly above a call goes with it.

Before:

    getMPSProfiler().beginProfileKernel(pipeline, "traced", {x});

After: the line is gone.
"""

from collections.abc import Iterator

from migrator.api import Call, Edit, Finding, Span, Unit, change, fix, on_call, remove, replace
from migrator_rules.mps.reading.flow import user_of
from migrator_rules.mps.reading.objc import Message
from migrator_rules.mps.reading.statements import after_effects, drop
from migrator_rules.mps.reading.triggers import on_message

_CAPTURE_TESTS = ("isCaptureEnabled", "isCapturing")
_PRINTERS = ("printf", "fprintf", "NSLog", "operator<<")
_LOST = "the kernel no longer reports to torch's MPS profiler; the stable ABI has no hook for it"


@on_call("at::mps::*MPSProfiler::beginProfileKernel", "at::mps::*MPSProfiler::endProfileKernel")
def profiler(call: Call, unit: Unit) -> Iterator[Finding]:
    edit = drop(call.node, unit)
    yield fix(edit, *_its_comment(edit.span, unit))
    yield change(call, _LOST)


@on_call(*(f"at::mps::*MPSProfiler::{name}" for name in (*_CAPTURE_TESTS, "st*Capture")))
def capture(call: Call, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(call, "false") if call.name in _CAPTURE_TESTS else drop(call.node, unit))
    yield change(call, _LOST)


@on_message("name", "label", "functionNames")
def printed_name(message: Message, unit: Unit) -> Iterator[Finding]:
    """What only a log line wants to know of one of Metal's objects."""
    outer, user = user_of(message.node)
    while user and (further := Message.of(user)) and further.receiver == outer:
        outer, user = user_of(user)
    if message.to.startswith("id<MTL") and user and user.name in _PRINTERS:
        yield fix(replace(outer, after_effects(message.receiver, '"unknown"')), preference=1)
        yield change(message.node, "the names of Metal's objects are now printed as `unknown`")


@on_message("setLabel:", "pushDebugGroup:", "popDebugGroup")
def label(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(drop(message.node, unit, message.receiver))
    yield change(message.node, "Metal debug labels are dropped; the shim cannot set them")


def _its_comment(statement: Span, unit: Unit) -> Iterator[Edit]:
    source = unit.source(statement.path)
    for comment in source.comments:
        gap = source.text[comment.end : statement.start]
        is_above = comment.end < statement.start and gap.isspace() and gap.count("\n") == 1
        is_alone = not source.text[source.line_start(comment.start) : comment.start].strip()
        if is_above and is_alone and "profil" in comment.text.lower():
            yield remove(Span(statement.path, comment.start, comment.end))
