"""Runs the rules that turn legacy code into other legacy code, and then plans the port of that.

The project is read again after them, so no parse ever sees half-ported C++. An op is ported whole
or left as it was, so the preparation of an op that stays blocked is dropped.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Iterable, Sequence

from migrator.core.finding import Finding
from migrator.core.outcome import Level, Message, OpStatus, Outcome, State
from migrator.core.workspace import Workspace
from migrator.cpp.parse.workers import Workers
from migrator.engine import registry
from migrator.engine.compose.formatting import format_changes
from migrator.engine.overlay import told_before
from migrator.engine.planner import Planner
from migrator.engine.project_rules import run_project_rules
from migrator.engine.registry import Phase
from migrator.engine.split.planning import plan_with_split
from migrator.engine.summary import in_order, message_of
from migrator.engine.survey import Survey
from migrator.model.ops import Op
from migrator.model.project import Project


def prepare_and_plan(
    project: Project, ops: Sequence[Op], progress: Callable[[str], None]
) -> Outcome:
    with Workers(project.request.jobs) as workers:
        return _Preparation(Survey(project, workers, progress), ops).run()


class _Preparation:
    def __init__(self, survey: Survey, ops: Sequence[Op]) -> None:
        self._survey, self._project, self._ops = survey, survey.project, ops
        self._refused: list[tuple[str, Finding]] = []  # each refusal, with a source that it blocks

    def run(self) -> Outcome:
        survey, all_goals = self._survey, Planner(self._survey, self._ops).goals(apart=False)
        # A goal that does not all parse stays blocked. It is prepared all the same, so that its
        # report leaves out the code that would move.
        is_written = self._project.request.partial
        goals = [goal for goal in all_goals if not is_written or goal.issubset(survey.analyses)]
        by_op = {op.name: goal for op, goal in zip(self._ops, all_goals, strict=False)}
        held: list[OpStatus] = []  # the ops that stay blocked, with what blocks them once prepared
        while True:
            sources = set().union(*goals).intersection(survey.analyses)
            workspace, findings = self._prepare(sources)
            refusals = [finding for finding in findings if finding.level is Level.MANUAL]
            refused = {
                (p, x) for x in refusals for p in survey.sources_reaching(x.span.path, sources)
            }
            if refused and not (self._project.request.partial and workspace.edited):
                self._refused += refused
                survey.block(refused)
                goals = [goal for goal in goals if goal.isdisjoint(path for path, _ in refused)]
                continue
            if not workspace.edited:
                return _with_statuses(plan_with_split(survey, self._ops), held)
            outcome = self._plan_prepared(workspace, findings, sources, by_op)
            together = [x for x in outcome.ops if x.backend not in survey.graph.backends_apart]
            blocked = {result.op for result in together if result.state is State.BLOCKED}
            failed = [x for x in outcome.ops if x.op in blocked and by_op.get(x.op) in goals]
            if not failed or self._project.request.partial:
                return _with_statuses(outcome, held)
            dropped = [by_op[result.op] for result in failed]
            # An op whose only kernel moves to Python is held by the ops that this kernel calls.
            lifted = (x for x in self._ops if x.name not in blocked and by_op[x.name] in dropped)
            held += failed
            held += (x for op in lifted for x in _statuses_of_lifted(op, by_op[op.name], failed))
            goals = [goal for goal in goals if goal not in dropped]

    def _prepare(self, sources: Collection[str]) -> tuple[Workspace, list[Finding]]:
        survey = self._survey
        every = registry.handlers(survey.rules, "project")
        handlers = [handler for handler in every if handler.trigger.order <= Phase.PREPARE]
        port = survey.port(sources, [x for path in sorted(sources) for x in survey.findings[path]])
        findings = list(run_project_rules(port, handlers)) if sources else []
        format_changes(port.workspace)
        return port.workspace, findings

    def _plan_prepared(
        self,
        workspace: Workspace,
        findings: Iterable[Finding],
        sources: set[str],
        goals: dict[str, set[str]],
    ) -> Outcome:
        """The outcome of both steps, told in terms of the files as they were before either."""
        project, survey = self._project, self._survey.after(workspace)
        survey.block(self._refused)
        chosen, known = {op.name for op in self._ops}, {op.name for op in project.ops}
        ops = [op for op in survey.project.ops if op.name in chosen or op.name not in known]
        outcome = plan_with_split(survey, ops, sources.intersection(survey.project.sources))
        outcome = told_before(_with_own_faults(outcome, workspace, sources), workspace)
        statuses = list(outcome.ops)
        for op in self._ops:
            if not any(status.op == op.name for status in statuses):
                statuses += _statuses_of_lifted(op, goals[op.name], statuses)
        messages = [*outcome.messages, *(message_of(x, project) for x in findings)]
        return dataclasses.replace(outcome, messages=in_order(messages), ops=tuple(statuses))


def _with_own_faults(outcome: Outcome, workspace: Workspace, parsed: set[str]) -> Outcome:
    """A source that parsed until it was prepared has no error for the user to fix."""

    def blamed(message: Message) -> Message:
        if message.rule != "parse" or message.path not in parsed.union(workspace.edited):
            return message
        text = f"once its autograd, autocast or Meta kernels have moved to Python, {message.text}"
        advice = "This is a fault of migrate's. Move those kernels to Python by hand."
        return dataclasses.replace(message, text=text, advice=advice)

    ops = (dataclasses.replace(x, blockers=tuple(map(blamed, x.blockers))) for x in outcome.ops)
    return dataclasses.replace(outcome, messages=(*map(blamed, outcome.messages),), ops=(*ops,))


def _statuses_of_lifted(op: Op, goal: set[str], others: Sequence[OpStatus]) -> list[OpStatus]:
    """The op is now Python's. It fares as the other ops do that its sources register."""
    related = (other for other in others if not goal.isdisjoint(other.files))
    blockers = in_order(message for result in related for message in result.blockers)
    state = State.BLOCKED if blockers else State.AUTOMATIC
    return [OpStatus(op.name, x, state, tuple(sorted(goal)), blockers) for x in op.backends if goal]


def _with_statuses(outcome: Outcome, held: Sequence[OpStatus]) -> Outcome:
    """Report what really blocks those ops, not the code that their preparation would remove."""
    names = {status.op for status in held}
    others = (status for status in outcome.ops if status.op not in names)
    ops = tuple(sorted((*others, *held), key=lambda status: status.op)) if held else outcome.ops
    current = {message for result in ops for message in result.blockers}
    stale = {message for status in outcome.ops for message in status.blockers} - current
    messages = in_order({*outcome.messages, *current} - stale)
    return dataclasses.replace(outcome, ops=ops, messages=messages)
