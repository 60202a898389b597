"""Words for what stops a source before or after the rules."""

from __future__ import annotations

import re

from migrator.core.finding import Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.tree import Diagnostic
from migrator.model.project import UNFINISHED

_SHOWN = 3
_FLAGS = "after `--`, in `flags` of [tool.migrate], or through -p BUILD_DIR"


def whole_file(path: str, text: str, advice: str = "", level: Level = Level.ERROR) -> Finding:
    return Finding(level, Span(path, 0, 0), text, advice, rule="parse")


def parse_error(job: Job, errors: list[Diagnostic]) -> Finding:
    """One message: a missing header if there is one, since all else follows from it."""
    error = next((each for each in errors if each.is_missing_header), errors[0])
    path, offset = error.site or (job.path, 0)
    where = "" if error.file == path else f" (in {error.file}:{error.line})"
    text = f"{job.path} does not parse: {error.text}{where}"
    return Finding(Level.ERROR, Span(path, offset, offset), text, _cure(job, error), rule="parse")


def _cure(job: Job, error: Diagnostic) -> str:
    if error.is_missing_header:
        if re.match(r"'(cu|thrust/|nv|cooperative_groups)", error.text):
            return f"Install the CUDA toolkit and set CUDA_HOME, or pass -I {_FLAGS}."
        if re.match(r"'(ATen|c10|torch|THC|TH)/", error.text):
            return "The installed torch has no such header; make the file build with it first."
        return f"Pass the header's folder with -I {_FLAGS}."
    if UNFINISHED in job.texts[job.path]:
        return "Finish each TODO(migrate) in the file, so that it compiles, and run again."
    return f"Fix the error. If the file builds as it is, pass the build's -D and -I flags {_FLAGS}."


def recheck_errors(job: Job, errors: list[Diagnostic], original: dict[str, str]) -> list[Finding]:
    findings = []
    for error in errors[:_SHOWN]:
        path, offset = error.site or (job.path, 0)
        after = job.texts[path]
        line = after[after.rfind("\n", 0, offset) + 1 :].partition("\n")[0].strip()
        text = f"the ported code does not compile: {error.text}, at `{line}`"
        advice = "Rewrite this by hand; --partial writes the rest."
        if "should not be included when" in error.text:
            text = f"{path} still includes one of ATen's headers, at `{line}`"
            advice = "If that file is vendored, list it under `include` in [tool.migrate]."
        span = Span(job.path, 0, 0)
        if path in original:
            start = _old_offset(original[path], after, offset)
            span = Span(path, start, start)
        findings.append(Finding(Level.MANUAL, span, text, advice, rule="recheck"))
    return findings


def _old_offset(before: str, after: str, offset: int) -> int:
    """The start of the legacy line that the ported text at the offset came from."""
    from difflib import SequenceMatcher

    old, line = before.split("\n"), after.count("\n", 0, offset)
    for _, first, last, new_first, new_last in SequenceMatcher(
        None, old, after.split("\n")
    ).get_opcodes():
        if new_first <= line < new_last:
            line = min(first + line - new_first, max(last - 1, first))
            break
    return min(sum(len(each) + 1 for each in old[:line]), len(before))
