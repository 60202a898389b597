"""Words for what stops a source before or after the rules."""

from __future__ import annotations

import json
import re

from migrator.core.finding import Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.toolchain import find_cuda
from migrator.cpp.parse.tree import Diagnostic
from migrator.engine.reading.leave_out import LeaveOut
from migrator.engine.recheck.resolution import Difference
from migrator.model.includes import is_legacy_header
from migrator.model.project import UNFINISHED

FLAGS_PLACES = "after `--`, in `flags` of [tool.migrate], or through -p BUILD_DIR"
_SHOWN = 3
_TOOLKIT_HEADER = re.compile(
    r"(cuda|cub|thrust|nv|crt|nvtx3|cooperative_groups)/"
    r"|(cuda|cublas|cusparse|cusolver|curand|cufft|cuComplex|nvrtc|nvjpeg|nvml|nvToolsExt|npp"
    r"|cooperative_groups|mma|device_(functions|launch|atomic|types)|vector_(types|functions)"
    r"|math_constants|driver_types|sm_\d\d)(_\w+|[A-Z]\w*)?\.h(pp)?$"
)
_NO_SUCH_NAME = re.compile(r"^no (member|type|template|matching (member )?function) ")
_LIBRARY_SCOPES = {
    "torch": re.compile(r"'(const )?(at|c10|torch)[':]|^(at|c10|torch)\s*::"),
    "CUDA toolkit": re.compile(r"'(cub|thrust)[':]|^(cub|thrust)\s*::"),
}
_OUR_BUG = (
    "This is a bug in migrate, not in your code; please report it. "
    "To go on, rewrite this by hand; --partial writes the rest."
)


def whole_file(path: str, text: str, advice: str = "", level: Level = Level.ERROR) -> Finding:
    return Finding(level, Span(path, 0, 0), text, advice, rule="parse")


def parse_error(job: Job, errors: list[Diagnostic], *, is_unlisted: bool = False) -> Finding:
    """One message: a missing header if there is one, since all else follows from it.

    `is_unlisted` says that the project's build was read, and compiles no such file.
    """
    error = next((error for error in errors if error.is_missing_header), errors[0])
    path, offset = error.site or (job.path, 0)
    where = "" if error.file == path else f" (in {error.file}:{error.line})"
    text, advice = f"{job.path} does not parse: {error.text}{where}", _cure(job, error)
    if error == job.unbuildable:
        text = f"this file cannot be compiled here: {error.text}"
    if is_unlisted and not error.is_missing_header:
        line = f"exclude = [{json.dumps(job.path)}]"
        advice = (
            f"No build lists it; if nothing compiles it, set `{line}` in [tool.migrate]. {advice}"
        )
    lacks_library = error.is_missing_header and not is_legacy_header(error.missing_header)
    facts = (LeaveOut(sources=(job.path,)),) if lacks_library or error.is_vendors else ()
    return Finding(Level.ERROR, Span(path, offset, offset), text, advice, facts=facts, rule="parse")


def header_advice(error: Diagnostic) -> str:
    name = error.missing_header
    if _TOOLKIT_HEADER.match(name) and not find_cuda():
        return f"Install the CUDA toolkit and set CUDA_HOME, or pass -I {FLAGS_PLACES}."
    if is_legacy_header(name):
        return "The installed torch has no such header; make the file build with it first."
    return f"Pass the header's folder with -I {FLAGS_PLACES}."


def _cure(job: Job, error: Diagnostic) -> str:
    if error.is_missing_header:
        return header_advice(error)
    if error.is_vendors:
        return ""
    if UNFINISHED in job.texts[job.path]:
        return "Finish each TODO(migrate) in the file, so that it compiles, and run again."
    flags = f"pass the build's -D and -I flags {FLAGS_PLACES}"
    cure = "Fix the error."
    if library := _library_that_lacks(job, error):
        cure = f"The installed {library} has no such name or overload; make the file build with it."
    return f"{cure} If the file builds as it is, {flags}."


def _library_that_lacks(job: Job, error: Diagnostic) -> str:
    """The library in whose namespace or class the code looks for something in vain, or ""."""
    if not _NO_SUCH_NAME.match(error.text):
        return ""
    code = job.texts.get(error.file, "")[error.offset :]
    found = (
        x for x, scope in _LIBRARY_SCOPES.items() if scope.search(error.text) or scope.match(code)
    )
    return next(found, "")


def recheck_errors(job: Job, errors: list[Diagnostic], original: dict[str, str]) -> list[Finding]:
    findings = []
    for error in errors[:_SHOWN]:
        path, offset = error.site or (job.path, 0)
        after = job.texts[path]
        line = after[after.rfind("\n", 0, offset) + 1 :].partition("\n")[0].strip()
        text, advice = f"the ported code does not compile: {error.text}, at `{line}`", _OUR_BUG
        if "should not be included when" in error.text:
            text = f"{path} still includes one of ATen's headers, at `{line}`"
            advice = "If that file is vendored, list it under `include` in [tool.migrate]."
        span = legacy_place(job, error, original)
        findings.append(Finding(Level.MANUAL, span, text, advice, rule="recheck"))
    return findings


def legacy_place(job: Job, error: Diagnostic, original: dict[str, str]) -> Span:
    """The start of the legacy line that an error of the ported code came from."""
    path, offset = error.site or (job.path, 0)
    if path not in original:
        return Span(job.path, 0, 0)
    start = _old_offset(original[path], job.texts[path], offset)
    return Span(path, start, start)


def changed_call(difference: Difference) -> Finding:
    call, offset, before, after = difference
    text = f"once ported, this call of `{call.name}` would reach `{after}` in place of `{before}`"
    advice = "Qualify the name, or cast the arguments to the types of the overload that is meant."
    return Finding(Level.MANUAL, Span(call.path, offset, offset), text, advice, rule="resolution")


def switched_branch(place: Span, was_taken: bool) -> Finding:
    now = "skipped" if was_taken else "taken"
    text = f"once ported, this branch would be {now}, as other headers define the macros it tests"
    advice = (
        "Include the header that defines them, or keep the branch that is meant and drop the test."
    )
    return Finding(Level.MANUAL, place, text, advice, rule="resolution")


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
    return min(sum(len(row) + 1 for row in old[:line]), len(before))
