"""Removes calls of torch's MPS profiler and Metal's debug labels, which the shim has no hook for.

The report says so. A comment about the profiler directly above a call goes with it.

Before:

    getMPSProfiler().beginProfileKernel(pipeline, "traced", {x});

After: the line is gone.
"""

from collections.abc import Iterator

from migrator.api import Call, Edit, Finding, Span, Unit, change, fix, on_call, remove
from migrator_rules.mps.reading.objc import Message
from migrator_rules.mps.reading.statements import drop
from migrator_rules.mps.reading.triggers import on_message

_LOST = "the kernel no longer reports to torch's MPS profiler; the stable ABI has no hook for it"


@on_call("at::mps::*MPSProfiler::beginProfileKernel", "at::mps::*MPSProfiler::endProfileKernel")
def profiler(call: Call, unit: Unit) -> Iterator[Finding]:
    edit = drop(call.node, unit)
    yield fix(edit, *_its_comment(edit.span, unit))
    yield change(call, _LOST)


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
