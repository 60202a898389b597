"""Finds legacy API in files that were ported, for `migrate scan --check`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from migrator.core.finding import Finding
from migrator.core.outcome import Level, Outcome
from migrator.core.request import Request
from migrator.core.span import Span
from migrator.cpp.lex.conditions import compiled_code
from migrator.cpp.lex.tokens import without_comments
from migrator.cpp.parse.toolchain import find_toolchain
from migrator.cpp.parse.workers import Failure, Workers
from migrator.engine.compose.includes import legacy_includes
from migrator.engine.compose.marks import is_suppressed
from migrator.engine.floors import backend_of, floor_of
from migrator.engine.parser import Parser
from migrator.engine.recheck.compile import new_errors
from migrator.engine.summary import message_of
from migrator.model.project import LEGACY_CODE, UNFINISHED, Project

_PORTED = re.compile(
    r"STABLE_TORCH_LIBRARY|#\s*define\s+TORCH_TARGET_VERSION|\btorch::stable::Tensor"
)
_ADVICE = "Use the stable form; `migrate all` writes it."


def find_relapses(request: Request, progress: Callable[[str], None]) -> Outcome:
    project = Project(request)
    texts = ((path, project.text(path)) for path in project.sources)
    ported = [
        p for p, text in texts if _PORTED.search(without_comments(text)) and UNFINISHED not in text
    ]
    spelled = {path: list(_spelled(project, path)) for path in ported}
    found = [finding for findings in spelled.values() for finding in findings]
    found += _typed(project, [path for path in ported if not spelled[path]], progress)
    kept = (
        relapse for relapse in found if not is_suppressed(relapse, project.text(relapse.span.path))
    )
    messages = {message_of(finding, project) for finding in kept}
    return Outcome(
        request.root, (), tuple(sorted(messages, key=lambda m: (m.path, m.line))), (), ()
    )


def _relapse(path: str, offset: int, what: str) -> Finding:
    text = f"legacy API in a ported file: {what}"
    return Finding(Level.MANUAL, Span(path, offset, offset), text, _ADVICE, rule="relapse")


def _spelled(project: Project, source: str) -> Iterator[Finding]:
    for path in project.closure(source):
        text = project.text(path)
        yield from (
            _relapse(path, d.start, f"#include <{d.header}>") for d in legacy_includes(text)
        )
        yield from (
            _relapse(path, m.start(), m[0]) for m in LEGACY_CODE.finditer(compiled_code(text))
        )


def _typed(
    project: Project, paths: list[str], progress: Callable[[str], None]
) -> Iterator[Finding]:
    """A legacy method, such as `x.contiguous()`, shows only as a type error."""
    if not paths:
        return
    with Workers(project.request.jobs) as workers:
        parser = Parser(project, find_toolchain(), workers, progress)
        floors = ((path, floor_of(project, backend_of(path)).release) for path in paths)
        jobs = [parser.job(project.workspace, path, floor, stable=True) for path, floor in floors]
        results = parser.run("checking", new_errors, jobs, lambda errors: not errors)
    for errors in results:
        if not isinstance(errors, Failure) and not any(error.syntax for error in errors):
            about_torch = (error for error in errors if error.is_about_torch)
            yield from (_relapse(*error.site, error.text) for error in about_torch if error.site)
