"""Drafts the port of the chosen ops until all that is left of it compiles."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence
from functools import cached_property

from migrator.core.finding import Finding
from migrator.core.outcome import Outcome
from migrator.engine import registry
from migrator.engine.compose import marks
from migrator.engine.draft import Draft
from migrator.engine.floors import backend_of
from migrator.engine.recheck.rechecker import Rechecker
from migrator.engine.summary import Summary
from migrator.engine.survey import Survey
from migrator.model.ops import Op


class Planner:
    """A goal is an op's sources, or a source by itself, with all that must move with it."""

    def __init__(self, survey: Survey, ops: Sequence[Op], sources: Collection[str] = ()) -> None:
        """`sources` are to be ported as well, whatever they register."""
        self.survey, self._ops, self._sources = survey, ops, sources
        self._project, self._request = survey.project, survey.project.request
        self._tried: set[str] = set()  # the blocked sources that were last tried all the same
        self._long_names: set[str] = set()  # the sources that did not compile with short names

    @cached_property
    def _rechecker(self) -> Rechecker:
        survey = self.survey
        return Rechecker(self._project, survey.parser, survey.analyses, survey.target)

    def goals(self, *, apart: bool = True) -> list[set[str]]:
        """One for each op, in order; then the backends that move `apart`, and other sources."""
        graph, backends = self.survey.graph, self._request.backends
        seeds = [graph.seeds_of(op) for op in self._ops]
        for backend in graph.backends_apart if apart else ():
            seeds += [graph.seeds_of(op, backend) for op in self._ops if backend in op.backends]
        seeds += [{path} for path in sorted(self._sources)]
        if not self._request.ops:
            loose = (path for path in self._project.legacy_sources if not graph.ops_in[path])
            seeds += [{path} for path in loose if backend_of(path) in backends]
        return self.survey.expand(seeds)

    def run(self) -> Outcome:
        finishes_build = not self._request.ops and not self._project.legacy_sources
        while True:
            goals = self.goals()
            distinct = set(map(frozenset, goals))  # the ops of one module all have the same goal
            chosen = {path for goal in distinct if self._is_portable(goal) for path in goal}
            draft = self._draft(chosen) if chosen or finishes_build else None
            holds = draft is None or self._holds(draft, chosen)
            if holds and not self._finds_deeper_blockers(goals, chosen):
                break
        blockers = {path: self.survey.blockers(path) for goal in goals for path in goal}
        return Summary(self.survey, self._ops, blockers).outcome(draft, chosen)

    def _finds_deeper_blockers(self, goals: list[set[str]], chosen: set[str]) -> bool:
        """Draft the blocked goals all the same, so that one run reports all that blocks them."""
        survey = self.survey
        blocked = {
            path for goal in goals if goal.issubset(survey.analyses) for path in goal
        } - chosen
        if not blocked or blocked == self._tried:
            return False
        self._tried, sources = blocked, blocked | chosen
        findings = [finding for path in sorted(sources) for finding in survey.findings[path]]
        port = dataclasses.replace(survey.port(sources, findings), unfinished=frozenset())
        draft = Draft(port, survey.rules, survey.support)
        draft.finish()
        late = [(p, x) for x in draft.late for p in survey.sources_reaching(x.span.path, sources)]
        # Code that a project rule refused to move would fail the re-check only for that reason.
        clean = {path for path in blocked if not survey.blockers(path)} - {path for path, _ in late}
        late += self._rechecker.check(draft.workspace, sources, clean).blockers
        return survey.block((path, finding) for path, finding in late if path in blocked)

    def _is_portable(self, goal: Collection[str]) -> bool:
        blockers = [finding for path in goal for finding in self.survey.blockers(path)]
        if self._request.partial:
            return all(finding.rule != "parse" for finding in blockers)
        return not blockers

    def _draft(self, chosen: Collection[str]) -> Draft:
        project, survey = self._project, self.survey
        findings = [finding for path in sorted(chosen) for finding in self._usable(path)]
        blockers = [finding for path in chosen for finding in survey.blockers(path)]
        marked = (finding for finding in blockers if finding.span.path in project.code)
        findings += marks.todo_marks(sorted(marked, key=lambda each: each.span), project.text)
        draft = Draft(survey.port(chosen, findings), survey.rules, survey.support)
        draft.finish(may_shorten=set(chosen) - self._long_names)
        return draft

    def _usable(self, path: str) -> list[Finding]:
        """Under --partial, code stays in C++ if the project rule that would move it refused."""
        rules, survey = registry.load_rules(), self.survey
        refused = {rules[finding.rule].subject for finding in survey.late_blockers(path)}
        return [
            x for x in survey.findings[path] if rules[x.rule].subject not in refused - {"engine"}
        ]

    def _holds(self, draft: Draft, chosen: set[str]) -> bool:
        """Whether the draft can be written. If not, record why, so that the next one differs."""
        survey = self.survey
        late = ((p, x) for x in draft.late for p in survey.sources_reaching(x.span.path, chosen))
        if survey.block(late):
            return False
        if not chosen:
            return True
        finished = {path for path in chosen if not survey.blockers(path)}
        verdict = self._rechecker.check(draft.workspace, chosen, finished)
        if failed := draft.shortened & {path for path, _ in verdict.blockers}:
            self._long_names |= failed  # The next draft shows whether the names were the cause.
            return False
        tied = [tie for tie in verdict.ties if survey.graph.tie(*tie)]
        return not survey.block(verdict.blockers) and not tied
