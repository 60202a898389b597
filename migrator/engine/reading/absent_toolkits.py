"""Tells from the text alone what the whole project must leave out to be ported on this machine."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from migrator.core.errors import MigrateError
from migrator.cpp.lex.conditions import is_dead, is_ruled_out, tested_names
from migrator.cpp.lex.source import lex_directives
from migrator.cpp.parse.toolchain import find_toolchain
from migrator.engine.reading.header_search import HeaderSearch, first_lacking
from migrator.engine.reading.leave_out import LeaveOut, config_lines
from migrator.engine.reading.vendors import Vendors
from migrator.model.build_conditions import BuildConditions
from migrator.model.file_flags import given_flags
from migrator.model.includes import is_legacy_header
from migrator.model.project import Project

# The code for these builds is ported even where their headers are missing.
_PORTED_UNSEEN = re.compile("cuda|hip|rocm|mps|metal|darwin|win", re.IGNORECASE)
_SHOWN_HEADERS = 5


def early_advice(project: Project) -> str:
    """The missing headers, the `[tool.migrate]` lines and the builds that they give up.

    It is "" if no lines are needed.
    """
    toolkits = _AbsentToolkits(project)
    lines = config_lines(project, [toolkits.code()])
    if not (lines and toolkits.lacked):
        return lines
    names = [name for name, _ in toolkits.lacked.most_common(_SHOWN_HEADERS)]
    rest = len(toolkits.lacked) - len(names)
    listed = ", ".join(names) + (f" and {rest} more" if rest else "")
    return f"Headers not found: {listed}. Install them, or pass their folders with -I.\n{lines}"


class _AbsentToolkits:
    def __init__(self, project: Project) -> None:
        self._project, self._search = project, HeaderSearch(project, find_toolchain())
        self._vendors = Vendors(project, self._search)
        self._conditions = BuildConditions(project)
        self.lacked: Counter[str] = Counter()  # how many sources each missing header stops

    def code(self) -> LeaveOut:
        project = self._project
        sources: list[str] = []
        missing_in: dict[str, set[str]] = {}  # for each file of the other sources
        for path in project.legacy_sources:
            try:
                headers = self._search.headers_of(project.workspace, path)
            except MigrateError:  # Its analysis reports that.
                continue
            error = first_lacking(project.workspace, headers) or self._vendors.why_unbuildable(path)
            if error and not (error.is_missing_header and is_legacy_header(error.missing_header)):
                sources.append(path)
                if error.is_missing_header:
                    self.lacked[error.missing_header] += 1
            else:
                # One of torch's that is missing is an older torch's, and the port removes it.
                missing = [name for name in headers.missing if not is_legacy_header(name)]
                for file in headers.files:
                    missing_in.setdefault(file, set()).update(missing)
        macros = {name for file in missing_in for name in self._switches(file, missing_in[file])}
        flags = given_flags(project.request, project.build, "")
        undecided = (name for name in macros if f"-U{name}" not in flags)
        return LeaveOut(tuple(sources), tuple(undecided))

    def _switches(self, path: str, missing: set[str]) -> Iterator[str]:
        """The macros that switch on a vendor's code, or the include of a missing header."""
        source = lex_directives(self._project.text(path))
        lacking = [line.start for line in source.includes if line.header in missing]
        innermost = [branch for start in lacking for branch in source.branches_at(start)[-1:]]
        for branch in source.branches:
            for name in () if is_dead(source, branch) else tested_names(branch):
                is_foreign = self._vendors.defines(name) or (
                    branch in innermost and self._is_optional(name)
                )
                if is_foreign and is_ruled_out(branch, {name: None}):
                    yield name

    def _is_optional(self, macro: str) -> bool:
        mentions = self._conditions.of_macro(macro)
        is_conditional = bool(mentions) and all(mention.branches for mention in mentions)
        return is_conditional and not _PORTED_UNSEEN.search(macro)
