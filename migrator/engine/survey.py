"""Analyses the sources that a port needs, and keeps what was found in each."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property

from migrator.core.errors import MigrateError
from migrator.core.finding import Detached, Finding
from migrator.core.outcome import Level
from migrator.core.release import MPS_FLOOR, PYBIND_FLOOR, Release
from migrator.core.workspace import Workspace
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.toolchain import Toolchain, find_toolchain
from migrator.cpp.parse.workers import Failure, Workers
from migrator.engine import problems, registry
from migrator.engine.analysis import Analysis, analyse
from migrator.engine.compose import marks
from migrator.engine.compose.composer import compose
from migrator.engine.compose.stringified import requoted
from migrator.engine.compose.support import SupportHeader
from migrator.engine.floors import MPS_REASON, PYBIND_REASON, backend_of
from migrator.engine.graph import Graph
from migrator.engine.module_forms import ModuleForms, is_about_bindings
from migrator.engine.parser import Parser
from migrator.engine.port import Port, support_of
from migrator.model.project import Project

_BLOCKING = (Level.MANUAL, Level.ERROR)
_RELEASE_WEIGHT = 1000  # more than any preference that a rule gives
_MINORS_IN_A_MAJOR = 100


class Survey:
    def __init__(self, project: Project, workers: Workers, progress: Callable[[str], None]) -> None:
        self.project, self._workers, self._progress = project, workers, progress
        self.graph = Graph(project)
        if self._lacks_mps_headers():
            self.graph.backends = tuple(x for x in self.graph.backends if x != "mps")
        self.rules = _chosen_rules(project.request.select, project.request.ignore)
        self.analyses: dict[str, Analysis] = {}  # of the sources that parse
        self.findings: dict[str, list[Finding]] = {}  # left after composing each source alone
        self._late: dict[str, list[Finding]] = {}  # blockers from project rules and re-checks

    def _lacks_mps_headers(self) -> bool:
        """Then MPS code waits for a newer torch by itself, and does not hold the other backends."""
        has_mps = any(backend_of(path) == "mps" for path in self.project.sources)
        return has_mps and self.toolchain.release < MPS_FLOOR

    @cached_property
    def forms(self) -> ModuleForms:
        return ModuleForms(self.project, lambda: self.toolchain.release)

    @cached_property
    def toolchain(self) -> Toolchain:
        return find_toolchain()

    @cached_property
    def parser(self) -> Parser:
        return Parser(self.project, self.toolchain, self._workers, self._progress)

    @cached_property
    def support(self) -> SupportHeader:
        return support_of(self.project)

    def after(self, edited: Workspace) -> Survey:
        """A new survey, of the project as it would be with those edits."""
        return Survey(self.project.after(edited), self._workers, self._progress)

    def target(self, path: str) -> Release:
        return self.forms.floor_of(path).release

    def late_blockers(self, path: str) -> list[Finding]:
        return self._late.get(path, [])

    def blockers(self, path: str) -> list[Finding]:
        own = [finding for finding in self.findings.get(path, ()) if finding.level in _BLOCKING]
        return own + self.late_blockers(path)

    def block(self, blockers: Iterable[tuple[str, Finding]]) -> bool:
        """Record each blocker with the source that it blocks, and return whether any is new."""
        new = [(path, finding) for path, finding in blockers if finding not in self.blockers(path)]
        for path, finding in new:
            self._late.setdefault(path, []).append(finding)
        return bool(new)

    def way_to_keep_pybind(self, blocker: Finding) -> str:
        """Advice for a blocker that would be gone if its module could stay a pybind11 module."""
        if not is_about_bindings(blocker) or self.forms.form_of(blocker.span.path) == "pybind":
            return ""
        why_not = self.forms.why_not_pybind()
        return f"Or keep pybind11 (--bindings pybind); {why_not}." if why_not else ""

    def sources_reaching(self, path: str, among: Collection[str]) -> Collection[str]:
        """The sources that a blocker in that file blocks. One in a script blocks them all."""
        if path in among:
            return [path]
        return [source for source in among if path in self.project.closure(source)] or among

    def port(self, sources: Collection[str], findings: Sequence[Finding]) -> Port:
        """What the project rules see of those sources, on a workspace of their own."""
        project = self.project
        return Port(
            project.request,
            project,
            project.build,
            project.workspace.fork(),
            {path: self.target(path) for path in sorted(sources)},
            frozenset(filter(self.blockers, sources)),
            findings,
            {path: self.analyses[path] for path in sources},
            self.forms.keeps_pybind,
        )

    def expand(self, seeds: Sequence[set[str]]) -> list[set[str]]:
        """Each seed with all that must move with it. Analysing a source may show more."""
        graph, starts = self.graph, set().union(*seeds)
        while True:
            self._reconsider_modules()
            reached = graph.closure(starts)
            parsed = reached & set(self.analyses)
            wanted = reached - set(self.findings) or graph.candidates(parsed) - set(self.findings)
            if wanted:
                # A module's form sets the floor of its extension, so it is analysed first.
                self.analyse(sorted(wanted.intersection(self.forms.module_sources) or wanted))
                continue
            unparsed = set(self.findings) - set(self.analyses)
            ties = [(x, other) for x in parsed for other in unparsed if graph.may_share(x, other)]
            if not [tie for tie in ties if graph.tie(*tie)]:
                return [graph.closure(seed) for seed in seeds]

    def _reconsider_modules(self) -> None:
        """Forget the sources whose module turns out to need the other form."""
        for path in list(self.analyses):
            if path in self.findings:
                for stale in self.forms.reconsider(path, self.blockers(path)):
                    for known in (self.analyses, self.findings, self._late):
                        known.pop(stale, None)

    def analyse(self, paths: Iterable[str]) -> None:
        """Analyse those of the sources that have not been yet."""
        jobs = []
        for path in (path for path in paths if path not in self.findings):
            prepared = self._job(path)
            if isinstance(prepared, Job):
                jobs.append(prepared)
            else:
                self.findings[path] = [prepared]
        results = self.parser.run("analysing", analyse, jobs, lambda result: not result.errors)
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, Failure):
                advice = "List the file under `exclude` in [tool.migrate], and port it by hand."
                text = f"{job.path} could not be analysed: {result.why}"
                self.findings[job.path] = [problems.whole_file(job.path, text, advice)]
            elif result.errors:
                build = self.project.build
                is_known = bool(build.libraries) and not build.unread
                is_unlisted = is_known and not build.builders_of(job.path)
                error = problems.parse_error(job, result.errors, is_unlisted=is_unlisted)
                self.findings[job.path] = [error]
            else:
                self._record(job, result)

    def _job(self, path: str) -> Job | Finding:
        if refusal := self._floor_refusal(path):
            return refusal
        try:
            job = self.parser.job(self.project.workspace, path, self.target(path), stable=False)
        except MigrateError as error:
            return problems.whole_file(path, str(error))
        ops = tuple(op.name for op in self.graph.ops_in[path])
        form, is_fast = self.forms.form_of(path), self.project.request.fast_calls
        return dataclasses.replace(
            job, rules=self.rules, ops=ops, bindings=form, fast_calls=is_fast
        )

    def _floor_refusal(self, path: str) -> Finding | None:
        target, installed = self.target(path), self.toolchain.release
        is_mps = backend_of(path) == "mps"
        if is_mps and target < MPS_FLOOR:
            text = f"MPS code needs a target of {MPS_FLOOR}, {MPS_REASON}"
            advice = f"Pass --target {MPS_FLOOR}, or leave MPS out with --backend cpu,cuda."
            return problems.whole_file(path, text, advice, Level.MANUAL)
        if self.forms.form_of(path) == "pybind" and target < PYBIND_FLOOR:
            text = f"a kept pybind11 module needs a target of {PYBIND_FLOOR}, {PYBIND_REASON}"
            advice = f"Pass --target {PYBIND_FLOOR}, or --bindings ops."
            return problems.whole_file(path, text, advice, Level.MANUAL)
        if installed < target:
            text = (
                f"its floor is torch {target}, but the installed headers are those of {installed}"
            )
            other = "leave MPS out with --backend" if is_mps else "lower --target"
            level = Level.MANUAL if is_mps else Level.ERROR
            return problems.whole_file(
                path, text, f"Install torch {target} or later, or {other}.", level
            )
        return None

    def _record(self, job: Job, analysis: Analysis) -> None:
        """Drop what is suppressed, rewritten away, or in a header that is no longer included."""
        kept = [
            self._adjusted(finding, job.target)
            for finding in analysis.findings
            if finding.span.path in job.editable
            and not marks.is_suppressed(finding, job.texts[finding.span.path])
        ]
        composition = compose(kept, job.texts.__getitem__)
        workspace = self.project.workspace.fork()
        for path, text in composition.texts.items():
            workspace.write(path, text)
        facts = [fact for finding in composition.live for fact in finding.facts]
        facts += [fact.value for fact in analysis.facts]
        detached = [fact for fact in facts if isinstance(fact, Detached)]
        files = set(self.project.includes.closure(workspace, job.path))
        files -= {fact.path for fact in detached if not fact.is_copied}
        live = [finding for finding in composition.live if finding.span.path in files]
        self.analyses[job.path] = analysis
        self.findings[job.path] = [*live, *requoted(live, job.texts)]
        self.graph.add(job.path, analysis.links, files - {fact.path for fact in detached})

    def _adjusted(self, finding: Finding, target: Release) -> Finding:
        """In a shared header, the fix for the lower target wins: it serves both."""
        edits = tuple(e._replace(text=self.support.renamed(e.text)) for e in finding.edits)
        penalty = _RELEASE_WEIGHT * (_MINORS_IN_A_MAJOR * target.major + target.minor)
        return dataclasses.replace(finding, edits=edits, preference=finding.preference - penalty)


def _chosen_rules(select: Sequence[str], ignore: Sequence[str]) -> tuple[str, ...]:
    chosen = {registry.find_rule(name).name for name in select} or set(registry.load_rules())
    return tuple(sorted(chosen - {registry.find_rule(name).name for name in ignore}))
