"""Analyses what the chosen ops need, and drafts the port until all that is left of it compiles."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from migrator.core.errors import MigrateError
from migrator.core.finding import Detached, Finding
from migrator.core.outcome import Level, Outcome
from migrator.core.release import MPS_FLOOR, Release
from migrator.core.span import Span
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.toolchain import Toolchain, find_toolchain
from migrator.cpp.parse.workers import Failure, Workers
from migrator.engine import problems, registry
from migrator.engine.analysis import Analysis, analyse
from migrator.engine.compose import marks
from migrator.engine.compose.composer import compose
from migrator.engine.compose.stringified import requoted
from migrator.engine.compose.support import SupportHeader
from migrator.engine.draft import Draft
from migrator.engine.floors import MPS_REASON, backend_of, floor_of
from migrator.engine.graph import Graph
from migrator.engine.parser import Parser
from migrator.engine.port import Port
from migrator.engine.recheck.rechecker import Rechecker
from migrator.engine.summary import Summary
from migrator.model.ops import Op
from migrator.model.project import Project

_BLOCKING = (Level.MANUAL, Level.ERROR)


class Planner:
    def __init__(
        self, project: Project, ops: Sequence[Op], progress: Callable[[str], None]
    ) -> None:
        self._project, self._request, self._ops = project, project.request, ops
        self._progress = progress
        self._workers = Workers(project.request.jobs)
        self._analyses: dict[str, Analysis] = {}
        self._graph = Graph(project, self._analyses)
        self._found: dict[str, list[Finding]] = {}  # by source: what holds when it is ported alone
        self._late: dict[str, list[Finding]] = {}  # by source: blockers from drafts and re-checks
        self._rules = _chosen_rules(project.request.select, project.request.ignore)

    @cached_property
    def _toolchain(self) -> Toolchain:
        return find_toolchain()

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self._project, self._toolchain, self._workers, self._progress)

    @cached_property
    def _support(self) -> SupportHeader:
        return SupportHeader.of(self._project)

    @cached_property
    def _rechecker(self) -> Rechecker:
        return Rechecker(self._project, self._parser, self._analyses, self._target)

    def _target(self, path: str) -> Release:
        return floor_of(self._project, backend_of(path)).release

    def _bindings(self, path: str) -> str:
        return "pybind" if self._request.bindings == "pybind" else "ops"

    def run(self) -> Outcome:
        floor_of(self._project, "cpu")  # refuses a bad --target even if there is nothing to port
        seeds = [self._graph.files_of(op, self._request.backends) for op in self._ops]
        if not self._request.ops:
            loose = (p for p in self._project.legacy_sources if not self._graph.ops_in[p])
            seeds += [{path} for path in loose if backend_of(path) in self._request.backends]
        with self._workers:
            while True:
                goals = self._expand(seeds)
                chosen = {path for goal in goals if self._is_portable(goal) for path in goal}
                finishes_build = not self._request.ops and not self._project.legacy_sources
                draft = self._draft(chosen) if chosen or finishes_build else None
                if draft is None or self._holds(draft, chosen):
                    break
        blockers = {path: self._blockers(path) for goal in goals for path in goal}
        return Summary(self._project, self._graph, self._ops, blockers).outcome(draft, chosen)

    def _blockers(self, path: str) -> list[Finding]:
        return [f for f in self._found[path] if f.level in _BLOCKING] + self._late.get(path, [])

    def _is_portable(self, goal: set[str]) -> bool:
        blockers = [finding for path in goal for finding in self._blockers(path)]
        if self._request.partial:
            return all(finding.rule != "parse" for finding in blockers)
        return not blockers

    def _expand(self, seeds: list[set[str]]) -> list[set[str]]:
        """Each seed with all that it needs. Analysing a source may show that it needs more."""
        graph, project = self._graph, self._project
        while True:
            reached = graph.closure(path for seed in seeds for path in seed)
            wanted = reached - set(self._found)
            if not wanted:
                unseen = (path for path in project.sources if path not in self._found)
                parsed = reached & set(self._analyses)
                found = graph.mentioning(parsed, unseen) | graph.including_definitions(parsed)
                wanted = graph.legacy(found) - set(self._found)
            if not wanted:
                break
            self._analyse(sorted(wanted))
        # What does not parse cannot show its links, so its text has to stand in for them.
        broken = set(self._found) - set(self._analyses)
        ties = [(p, o) for p in reached - broken for o in graph.mentioning([p], broken)]
        if [tie for tie in ties if graph.tie(*tie)]:
            return self._expand(seeds)
        return [graph.closure(seed) for seed in seeds]

    def _analyse(self, paths: list[str]) -> None:
        jobs = []
        for path in paths:
            prepared = self._job(path)
            if isinstance(prepared, Job):
                jobs.append(prepared)
            else:
                self._found[path] = [prepared]
        results = self._parser.run("analysing", analyse, jobs, lambda result: not result.errors)
        for job, result in zip(jobs, results, strict=True):
            if isinstance(result, Failure):
                advice = "List the file under `exclude` in [tool.migrate], and port it by hand."
                text = f"{job.path} could not be analysed: {result.why}"
                self._found[job.path] = [problems.whole_file(job.path, text, advice)]
            elif result.errors:
                self._found[job.path] = [problems.parse_error(job, result.errors)]
            else:
                self._analyses[job.path] = result
                self._graph.add(result)
                self._found[job.path] = self._alone(job, result.findings)

    def _job(self, path: str) -> Job | Finding:
        target, installed = self._target(path), self._toolchain.release
        if backend_of(path) == "mps" and target < MPS_FLOOR:
            text = f"MPS code needs a target of {MPS_FLOOR}, {MPS_REASON}"
            advice = f"Pass --target {MPS_FLOOR}, or leave MPS out with --backend cpu,cuda."
            return problems.whole_file(path, text, advice, Level.MANUAL)
        if installed < target:
            text = (
                f"its floor is torch {target}, but the installed headers are those of {installed}"
            )
            other = "leave MPS out with --backend" if target == MPS_FLOOR else "lower --target"
            return problems.whole_file(path, text, f"Install torch {target} or later, or {other}.")
        try:
            job = self._parser.job(self._project.workspace, path, target, stable=False)
        except MigrateError as error:
            return problems.whole_file(path, str(error))
        ops = tuple(op.name for op in self._graph.ops_in[path])
        return dataclasses.replace(job, rules=self._rules, ops=ops, bindings=self._bindings(path))

    def _alone(self, job: Job, findings: Iterable[Finding]) -> list[Finding]:
        """Drops what is suppressed, rewritten away, or in a header that is no longer included."""
        kept = [
            self._adjusted(finding, job.target)
            for finding in findings
            if finding.span.path in job.editable
            and not marks.is_suppressed(finding, job.texts[finding.span.path])
        ]
        composition = compose(kept, job.texts.__getitem__)
        workspace = self._project.workspace.fork()
        for path, text in composition.texts.items():
            workspace.write(path, text)
        facts = (fact for finding in composition.live for fact in finding.facts)
        detached = {fact.path for fact in facts if isinstance(fact, Detached)}
        reached = set(self._project.includes.closure(workspace, job.path)) - detached
        live = [finding for finding in composition.live if finding.span.path in reached]
        return [*live, *requoted(live, job.texts)]

    def _adjusted(self, finding: Finding, target: Release) -> Finding:
        """In a shared header, the fix for the lower target wins: it serves both."""
        edits = tuple(e._replace(text=self._support.renamed(e.text)) for e in finding.edits)
        preference = finding.preference - 1000 * (100 * target.major + target.minor)
        return dataclasses.replace(finding, edits=edits, preference=preference)

    def _draft(self, chosen: set[str]) -> Draft:
        project = self._project
        findings = [finding for path in sorted(chosen) for finding in self._usable(path)]
        blockers = [f for path in chosen for f in self._blockers(path)]
        marked = (finding for finding in blockers if finding.span.path in project.code)
        findings += marks.todo_marks(sorted(marked, key=lambda f: f.span), project.text)
        port = Port(
            self._request,
            project,
            project.build,
            project.workspace.fork(),
            {path: self._target(path) for path in sorted(chosen)},
            frozenset(path for path in chosen if self._blockers(path)),
            findings,
            {path: self._analyses[path] for path in chosen},
            frozenset(path for path in chosen if self._bindings(path) == "pybind"),
        )
        draft = Draft(port, self._rules, self._support)
        draft.finish()
        return draft

    def _usable(self, path: str) -> list[Finding]:
        """Under --partial, code stays in C++ if the project rule that would move it refused."""
        rules = registry.load_rules()
        refused = {rules[finding.rule].subject for finding in self._late.get(path, ())}
        return [f for f in self._found[path] if rules[f.rule].subject not in refused - {"engine"}]

    def _holds(self, draft: Draft, chosen: set[str]) -> bool:
        """Whether the draft can be written. If not, notes why, so that the next one differs."""
        if self._block((path, f) for f in draft.late for path in self._reaching(f.span, chosen)):
            return False
        if not chosen:
            return True
        finished = {path for path in chosen if not self._blockers(path)}
        verdict = self._rechecker.check(draft.workspace, chosen, finished)
        tied = [tie for tie in verdict.ties if self._graph.tie(*tie)]
        return not self._block(verdict.blockers) and not tied

    def _reaching(self, span: Span, chosen: set[str]) -> Iterable[str]:
        """A blocker in a file that no source reaches, such as a build script, holds up all."""
        if span.path in chosen:
            return [span.path]
        return [path for path in chosen if span.path in self._project.closure(path)] or chosen

    def _block(self, blockers: Iterable[tuple[str, Finding]]) -> bool:
        news = [(path, f) for path, f in blockers if f not in self._blockers(path)]
        for path, finding in news:
            self._late.setdefault(path, []).append(finding)
        return bool(news)


def _chosen_rules(select: Sequence[str], ignore: Sequence[str]) -> tuple[str, ...]:
    chosen = {registry.find_rule(name).name for name in select} or set(registry.load_rules())
    return tuple(sorted(chosen - {registry.find_rule(name).name for name in ignore}))
