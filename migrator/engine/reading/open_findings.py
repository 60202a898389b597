"""Tells which reports are left once the fixes are applied."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from migrator.core.finding import Finding
from migrator.core.outcome import Level
from migrator.engine.compose.composer import compose
from migrator.engine.compose.marks import is_suppressed


def open_findings(
    findings: Sequence[Finding], texts: Mapping[str, str], is_wanted: Callable[[Finding], bool]
) -> list[Finding]:
    """Those wanted, less the suppressed ones and those about text that a fix replaces."""
    reports = [x for x in findings if x.level is not Level.FIX and is_wanted(x)]
    reports = [x for x in reports if not is_suppressed(x, texts[x.span.path])]
    paths = {report.span.path for report in reports}
    fixes = [x for x in findings if x.edits and x.span.path in paths]
    live = set(map(id, compose([*fixes, *reports], texts.__getitem__).live))
    return [report for report in reports if id(report) in live]
