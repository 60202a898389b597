"""Settles each skipped branch: it is ported, it blocks, or it stays as it is and is reported."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from migrator.core.finding import Edit, Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.lex.conditions import NOT_PORTED
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.tree import Diagnostic
from migrator.cpp.typed.unit import Unit
from migrator.engine.problems import FLAGS_PLACES, header_advice
from migrator.engine.reading.branch_explorer import MAX_EXTRA_PARSES, BranchExplorer
from migrator.engine.reading.branch_kinds import BranchKinds, PlacedBranch, Takers
from migrator.engine.reading.leave_out import LeaveOut
from migrator.engine.reading.lost_code import LostCode
from migrator.engine.reading.open_findings import open_findings

RULE = "branch"
_MARK_ADVICE = f"To leave it as it is, make `{NOT_PORTED}` its first line."


@dataclass
class ExtraParse:
    flags: tuple[str, ...]
    target: PlacedBranch  # the branch that it was made for
    shown: list[Span]  # what no earlier parse had shown
    errors: list[Diagnostic] = field(default_factory=list)  # those that the first parse had not
    lost: LostCode = field(default_factory=lambda: LostCode([], []))
    findings: list[Finding] = field(default_factory=list)  # from its types

    def shows(self, place: Span) -> bool:
        return any(span.covers(place.before) and place.start < span.end for span in self.shown)


class BranchVerdicts:
    """Edits `findings`, which are those of every parse and of the text."""

    def __init__(
        self,
        job: Job,
        unit: Unit,
        kinds: BranchKinds,
        explorer: BranchExplorer,
        findings: list[Finding],
    ) -> None:
        self._job, self._unit, self._kinds, self._explorer = job, unit, kinds, explorer
        self.findings = findings
        self.untouched: list[Span] = []  # the ranges that stay as they are
        self.unchecked: set[tuple[str, ...]] = set()  # the parses that would compile one of them

    def settle(self, parses: list[ExtraParse]) -> None:
        for placed in self._kinds.branches:
            is_settled = any(span.covers(placed.span) for span in self.untouched)
            if self._explorer.is_unseen(placed.span) and not is_settled:
                self._settle_unparsed(placed)
        for parse in parses:
            self._settle_parsed(parse)
        for placed in list(self._explorer.wanted()):
            why = f"no parse reached it, within the limit of {MAX_EXTRA_PARSES} for a source"
            self._block(placed, why, f"Pass the -D flags that select it {FLAGS_PLACES}.")

    def _settle_unparsed(self, placed: PlacedBranch) -> None:
        takers = self._kinds.own_takers(placed)
        if takers is Takers.NOBODY:
            notes = [x for x in self._drop(placed) if x.level is Level.NOTE]
            self.findings += notes
        elif takers is Takers.OTHER_SOURCES:
            self._drop(placed)
        elif takers is Takers.EXCLUDED_BUILDS:
            if self._drop(placed) or self._explorer.involves_torch(placed):
                self._leave(placed, "its macro is undefined in `flags`")
        elif takers is Takers.VENDOR_BUILDS and self._explorer.involves_torch(placed):
            self._drop(placed)
            self._block(placed, "its build needs a toolkit that is not installed", "")

    def _settle_parsed(self, parse: ExtraParse) -> None:
        blockers = open_findings(
            self.findings,
            self._job.texts,
            lambda x: x.level is Level.MANUAL and parse.shows(x.span),
        )
        places = [*(blocker.span for blocker in blockers), *parse.lost.untyped, *parse.lost.passed]
        owners = {place: self._owner(parse, place) for place in places}
        for placed in {owner.span: owner for owner in owners.values()}.values():
            own = [blocker for blocker in blockers if owners[blocker.span] is placed]
            untyped, passed = ([x for x in kind if owners[x] is placed] for kind in parse.lost)
            self._settle_troubled(parse, placed, own, untyped, passed)

    def _settle_troubled(
        self,
        parse: ExtraParse,
        placed: PlacedBranch,
        blockers: list[Finding],
        untyped: list[Span],
        passed: list[Span],
    ) -> None:
        cause = _cause(parse, placed)
        lacks_header = cause is not None and cause.is_missing_header
        if not set(self._kinds.switches_of(placed)).isdisjoint(self._job.switches.built):
            untyped = untyped + passed
        if not blockers and not untyped:
            text = (
                "a function that is not declared here gets this tensor, which is now a stable one"
            )
            self.findings += [Finding(Level.CHANGE, place, text, rule=RULE) for place in passed[:1]]
        elif self._kinds.takers(placed) is Takers.UNKNOWN_BUILDS and not lacks_header:
            self._drop(placed)
            self.findings[:] = [
                x
                for x in self.findings
                if x.level is not Level.MANUAL or x not in parse.findings or parse.shows(x.span)
            ]
            self.unchecked.add(parse.flags)
            trouble = cause.text if cause else blockers[0].text
            self._leave(placed, f"nothing here selects it, and it has no port ({trouble})")
        elif cause:
            echoes = [x for x in blockers if lacks_header or self._is_echo(x, parse, bool(untyped))]
            if echoes or untyped:
                self.findings[:] = [x for x in self.findings if x not in echoes]
                advice = (
                    header_advice(cause)
                    if lacks_header
                    else f"Pass the -D and -I flags that it needs {FLAGS_PLACES}."
                )
                at = min([*untyped, *(echo.span for echo in echoes)])
                self._block(placed, f"it cannot be compiled here: {cause.text}", advice, at)

    def _is_echo(self, blocker: Finding, parse: ExtraParse, has_untyped: bool) -> bool:
        """Whether the blocker may only be there because its code has no types."""
        if blocker in parse.findings:
            return False
        path = blocker.span.path
        position = self._unit.source(path).position
        lines = {position(x.site[1])[0] for x in parse.errors if x.site and x.site[0] == path}
        return has_untyped or position(blocker.span.start)[0] in lines

    def _owner(self, parse: ExtraParse, place: Span) -> PlacedBranch:
        """The outermost branch around the place that this parse was the first to take."""
        return next((x for x in self._kinds.around(place) if parse.shows(x.span)), parse.target)

    def _drop(self, placed: PlacedBranch) -> list[Finding]:
        """Take out the findings in the branch, and in the headers that nothing else includes."""
        spans = [placed.span, *self._headers_only_under(placed.span)]
        self.untouched += spans
        dropped = [x for x in self.findings if any(span.covers(x.span) for span in spans)]
        gone = set(map(id, dropped))
        self.findings[:] = [finding for finding in self.findings if id(finding) not in gone]
        return dropped

    def _headers_only_under(self, span: Span) -> list[Span]:
        unit = self._unit
        includes = [
            (Span(path, line.start, line.end), header)
            for path in unit.files
            for line in unit.source(path).includes
            for header in self._explorer.included_by(line)
        ]
        spans = [span]
        for current in spans:
            for header in (header for place, header in includes if current.covers(place)):
                whole, gone = Span(header, 0, len(unit.tree.texts[header])), spans + self.untouched
                places = (place for place, other in includes if other == header)
                if whole not in gone and all(any(x.covers(p) for x in gone) for p in places):
                    spans.append(whole)
        return spans[1:]

    def _leave(self, placed: PlacedBranch, why: str) -> None:
        path, start, _ = placed.span
        source = self._unit.source(path)
        comment = next(
            (x for x in source.comments if start <= x.start < source.line_end(start)), None
        )
        line = source.line_end(comment.end if comment else start)
        mark = Edit(Span(path, line, line), f"{NOT_PORTED}\n")
        text = (
            f"the code under {self._kinds.spelling(placed)} stays legacy, so a build that takes it"
            f" no longer compiles: {why}"
        )
        advice = f"To port it, delete its `{NOT_PORTED}` line and run again."
        self.findings.append(Finding(Level.FIX, mark.span, edits=(mark,), rule=RULE))
        self.findings.append(Finding(Level.CHANGE, self._opening(placed), text, advice, rule=RULE))

    def _block(self, placed: PlacedBranch, why: str, advice: str, at: Span | None = None) -> None:
        text = f"the code under {self._kinds.spelling(placed)} uses torch, and {why}"
        blocker = Finding(Level.MANUAL, at or self._opening(placed), text, advice, rule=RULE)
        if macros := self._kinds.switches_of(placed):
            self.findings.append(replace(blocker, facts=(LeaveOut(macros=macros),)))
        else:
            self.findings.append(replace(blocker, advice=f"{advice} {_MARK_ADVICE}".strip()))

    def _opening(self, placed: PlacedBranch) -> Span:
        directive = placed.branch.chain[-1]
        return Span(placed.span.path, directive.start, directive.start + 1)


def _cause(parse: ExtraParse, placed: PlacedBranch) -> Diagnostic | None:
    """A missing header if there is one, since all else follows from it; else the nearest error."""

    def rank(error: Diagnostic) -> tuple[bool, bool]:
        is_inside = error.site is not None and placed.span.covers(Span(*error.site, error.site[1]))
        return not error.is_missing_header, not is_inside

    return min(parse.errors, key=rank, default=None)
