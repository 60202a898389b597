"""Analyses one source in a worker: the first parse, then one for each branch that it skipped."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from migrator.core.finding import Fact, Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.lex.outline import declarations_at
from migrator.cpp.lex.source import lex
from migrator.cpp.parse.branches import Settings, as_flags
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.tree import Diagnostic
from migrator.cpp.typed.unit import Coverage, Unit, is_instantiation
from migrator.engine.compose.composer import MAX_NESTING
from migrator.engine.reading import old_errors
from migrator.engine.reading.borrowed_headers import borrowed_headers
from migrator.engine.reading.branch_explorer import BranchExplorer
from migrator.engine.reading.branch_kinds import BranchKinds, PlacedBranch
from migrator.engine.reading.branch_verdicts import BranchVerdicts, ExtraParse
from migrator.engine.reading.first_parse import FirstParse, first_parse, without_precompiled
from migrator.engine.reading.lost_code import lost_code
from migrator.engine.reading.old_errors import Effect
from migrator.engine.reading.torch_words import TorchWords
from migrator.engine.reading.unused_code import UnusedCode
from migrator.engine.recheck.resolution import Resolutions, resolutions
from migrator.engine.walker import Links, Walker


@dataclass
class Analysis:
    path: str
    findings: list[Finding] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    links: Links = field(default_factory=Links)
    errors: list[Diagnostic] = field(default_factory=list)  # those that stop the port
    base_flags: tuple[str, ...] = ()  # added to every parse
    # For each set of extra flags that was parsed, the errors that the legacy code had already.
    known_errors: dict[tuple[str, ...], frozenset[str]] = field(default_factory=dict)
    resolutions: dict[tuple[str, ...], Resolutions] = field(default_factory=dict)  # likewise
    held: list[Finding] = field(default_factory=list)  # blockers in code that only others use
    library_headers: tuple[str, ...] = ()  # those that it read, but for torch's and the project's


def analyse(job: Job) -> Analysis:
    if error := job.unbuildable or _nesting_error(job):
        return Analysis(job.path, errors=[error])
    first = first_parse(job)
    analyser = _Analyser(job, first)
    if exact := without_precompiled(job, first, analyser.fatal, analyser.macro_homes):
        analyser = min(_Analyser(job, exact), analyser, key=lambda other: len(other.fatal))
    if analyser.fatal:
        causes = [error for error in first.avoided if error.is_missing_header]
        return Analysis(job.path, errors=causes + analyser.fatal)
    return analyser.finish()


class _Analyser:
    """Shows the first parse to the rules. `finish` goes on, unless `fatal` has errors."""

    def __init__(self, job: Job, first: FirstParse) -> None:
        self._job, self._result = job, Analysis(job.path, base_flags=first.flags)
        self._unit = unit = Unit(job, first.tree, Coverage())
        self._walker = Walker(unit, job.rules, self._result.links)
        self._words = TorchWords(unit)
        self._instantiated: set[Span] = set()
        self._errors = old_errors.legacy_errors(first.tree)
        self.fatal = [error for error in self._errors if error.is_missing_header]
        if not self.fatal:
            self._walker.typed()
            self._judge_errors()

    @property
    def macro_homes(self) -> Iterable[str]:
        return self._unit.tested_macros.values()

    def _judge_errors(self) -> None:
        unit = self._unit
        effects = [(x, old_errors.effect_of(x, unit, self._words)) for x in self._errors]
        self.fatal = [error for error, effect in effects if effect is Effect.FATAL]
        unsure = [error for error, effect in effects if effect is Effect.UNSURE]
        if unsure and not self.fatal:
            lost = lost_code(unit, self._words.tensors, lambda place: place.path in unit.files)
            self.fatal = unsure if lost.untyped or lost.passed else []
        spoiled = (old_errors.spoiled_declaration(error, unit) for error in unsure)
        unit.coverage.broken += filter(None, spoiled)
        noted = [error for error, effect in effects if effect is not Effect.HARMLESS]
        self._result.findings += [_unchecked(error, self._job) for error in noted[:1]]

    def finish(self) -> Analysis:
        job, unit, walker, result = self._job, self._unit, self._walker, self._result
        self._record(unit, ())
        walker.macros(unit.is_active)
        kinds = BranchKinds(unit, job.switches)
        explorer = BranchExplorer(unit, kinds, self._words)
        parses = []
        while wanted := explorer.next_parse():
            parses.append(self._parse_again(*wanted, explorer))
        walker.macros(explorer.is_unseen)
        walker.lexical()
        findings = [*walker.findings, *result.findings, *(x for p in parses for x in p.findings)]
        findings += borrowed_headers(unit)
        findings = _distinct(self._outside_failed_asserts(findings))
        verdicts = BranchVerdicts(job, unit, kinds, explorer, findings)
        verdicts.settle(parses)
        for flags in verdicts.unchecked:
            del result.known_errors[flags], result.resolutions[flags]
        unused = UnusedCode(unit, self._instantiated, findings)
        unused.settle(job.named_elsewhere)
        result.findings, result.held = findings, unused.held
        facts = {repr(fact): fact for fact in walker.facts + result.facts}.values()
        result.facts = [x for x in facts if not any(s.covers(x.span) for s in verdicts.untouched)]
        result.library_headers = tuple(x for x in job.log.read if not unit.tree.torch_header(x))
        return result

    def _record(self, unit: Unit, flags: tuple[str, ...]) -> None:
        errors = old_errors.legacy_errors(unit.tree)
        self._result.known_errors[flags] = old_errors.signatures(errors, unit.tree)
        self._result.resolutions[flags] = resolutions(unit)
        anchors = (node.anchor for node in unit.functions if is_instantiation(node))
        self._instantiated.update(filter(None, anchors))

    def _parse_again(
        self, target: PlacedBranch, settings: Settings, explorer: BranchExplorer
    ) -> ExtraParse:
        job, result, coverage = self._job, self._result, self._unit.coverage
        flags = as_flags(settings)
        unit = Unit(job, job.parse((*result.base_flags, *flags)), coverage)
        parse = ExtraParse(flags, target, explorer.record(settings, unit.skipped))
        if not explorer.is_unseen(target.span) or parse.shown:
            self._walk_again(unit, parse)
        return parse

    def _walk_again(self, unit: Unit, parse: ExtraParse) -> None:
        """Keep only the findings in code that this parse is the first to type."""
        result, typed_before = self._result, set(self._instantiated)
        walker = Walker(unit, self._job.rules, result.links)
        walker.typed()
        self._record(unit, parse.flags)
        templates = [_declaration_at(unit, name) for name in self._instantiated - typed_before]

        def is_new(finding: Finding) -> bool:
            place = finding.span
            if finding.silent or parse.shows(place) or any(x.covers(place) for x in templates):
                return True
            return unit.source(place.path).directive_at(place.start) is not None

        parse.findings += filter(is_new, walker.findings)
        walker.findings.clear()
        walker.macros(parse.shows)
        parse.findings += walker.findings
        parse.findings += (x for x in borrowed_headers(unit) if parse.shows(x.span))
        result.facts += walker.facts
        known, tree = result.known_errors[()], unit.tree
        errors = (x for x in old_errors.legacy_errors(tree) if not old_errors.is_harmless(x, tree))
        parse.errors = [error for error in errors if error.text not in known]
        if parse.errors:
            parse.lost = lost_code(unit, self._words.tensors, parse.shows)
            sites = [Span(*error.site, error.site[1]) for error in parse.errors if error.site]
            unit.coverage.broken += [span for span in parse.shown if any(map(span.covers, sites))]

    def _outside_failed_asserts(self, findings: list[Finding]) -> list[Finding]:
        """An assert that does not compile is one that no build compiles, so it blocks nothing."""
        tree = self._unit.tree
        sites = (x.site for x in self._errors if not x.option and old_errors.is_harmless(x, tree))
        lines = {(path, tree.source(path).position(at)[0]) for path, at in filter(None, sites)}
        return [
            finding
            for finding in findings
            if not lines
            or finding.level is not Level.MANUAL
            or (finding.span.path, tree.source(finding.span.path).position(finding.span.start)[0])
            not in lines
        ]


def _declaration_at(unit: Unit, name: Span) -> Span:
    around = declarations_at(unit.source(name.path), name.start)
    return Span(name.path, around[-1].start, around[-1].end) if around else name


def _nesting_error(job: Job) -> Diagnostic | None:
    for path in job.editable:
        if max(run.depth for run in lex(job.texts[path]).runs) > MAX_NESTING:
            text = f"it nests brackets beyond the limit of {MAX_NESTING}; split the expression"
            return Diagnostic(path, 0, 1, text, True, (path, 0))
    return None


def _unchecked(error: Diagnostic, job: Job) -> Finding:
    path, offset = error.site if error.site and error.site[0] in job.editable else (job.path, 0)
    text = f"clang cannot type all of this file, so one part is unchecked: {error.text}"
    advice = "The port does not depend on that part. Build the result to check it."
    if job.language == "cuda" and not job.has_toolkit:
        advice = "Install the CUDA toolkit."
    return Finding(Level.NOTE, Span(path, offset, offset), text, advice, rule="parse")


def _distinct(findings: list[Finding]) -> list[Finding]:
    """A macro's or a template's code is seen once per expansion. Facts need not be hashable."""
    return list({repr(x): x for x in findings if x.facts or not x.silent}.values())
