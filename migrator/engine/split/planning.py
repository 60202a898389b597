"""Plans a port, and under `--split` plans it again with the blocked ops moved out of the way."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence

from migrator.core.errors import CannotPort
from migrator.core.finding import Finding, note, refusal
from migrator.core.outcome import Outcome, State
from migrator.core.span import Span
from migrator.core.workspace import Workspace
from migrator.engine.compose.formatting import format_changes
from migrator.engine.overlay import told_before
from migrator.engine.planner import Planner
from migrator.engine.split.files import SUFFIX
from migrator.engine.split.library import split_library
from migrator.engine.summary import in_order, message_of
from migrator.engine.survey import Survey
from migrator.model.ops import QUANTIZED, Op


def plan_with_split(survey: Survey, ops: Sequence[Op], sources: Collection[str] = ()) -> Outcome:
    planner, project = Planner(survey, ops, sources), survey.project
    outcome = planner.run()
    if not project.request.split or project.request.partial:
        return outcome
    held = {status.op for status in outcome.ops if status.is_held_back}
    goals = zip(ops, planner.goals(), strict=False)
    blocked = {path for op, goal in goals if op.name in held for path in goal}
    blocked |= set() if project.request.ops else _blocked_among_stable(survey, outcome)
    if not blocked:
        return outcome
    workspace, legacy, findings = _split_libraries(survey, blocked)
    if legacy:
        try:
            outcome = _plan_both_halves(survey, ops, outcome, workspace, legacy)
        except CannotPort as error:
            findings = [_refused(error, min(blocked))]
    messages = (message_of(dataclasses.replace(x, rule="split"), project) for x in findings)
    return dataclasses.replace(outcome, messages=in_order([*outcome.messages, *messages]))


def _blocked_among_stable(survey: Survey, outcome: Outcome) -> set[str]:
    """Blocked sources that hold no op back, but would keep a library of ported ops unstable."""
    build = survey.project.build
    # Metal code that waits for a newer torch is no reason to change the build.
    waiting = set(survey.graph.backends_apart) - {QUANTIZED}
    statuses = [status for status in outcome.ops if status.backend not in waiting]
    blocked = {x for status in statuses if status.state is State.BLOCKED for x in status.files}
    ported = {x for status in statuses if status.state is not State.BLOCKED for x in status.files}
    names = {library.name for library in build.extensions}
    return {
        path
        for path in survey.graph.legacy(blocked)
        if (library := build.extension_of(path)) and library.name + SUFFIX not in names
        if not library.name.endswith(SUFFIX) and not library.sources.isdisjoint(ported)
    }


def _split_libraries(
    survey: Survey, blocked: set[str]
) -> tuple[Workspace, list[str], list[Finding]]:
    """The edits, the sources of the new libraries, and what to report."""
    project, legacy, findings = survey.project, list[str](), list[Finding]()
    workspace = project.workspace.fork()
    for library, path in {project.build.extension_of(x): x for x in sorted(blocked)}.items():
        draft = workspace.fork()
        try:
            if library is None:
                advice = "Build it with setup.py or CMake."
                raise CannotPort(f"no build script is known to compile {path}", advice)
            legacy += split_library(survey, draft, library, blocked)
        except CannotPort as error:
            findings.append(_refused(error, path))
            continue
        workspace = draft
        text = (
            f"the blocked code of {library.name} moved to {library.name}{SUFFIX}, which must be "
            "built for each torch; without that library, only its own functions fail"
        )
        findings.append(note(Span(library.script, 0, 0), text))
    format_changes(workspace)
    return workspace, legacy, findings


def _refused(error: CannotPort, path: str) -> Finding:
    why = f"the library cannot be split: {error.why}"
    return refusal(CannotPort(why, error.advice, error.at), Span(path, 0, 0))


def _plan_both_halves(
    survey: Survey, ops: Sequence[Op], unsplit: Outcome, workspace: Workspace, legacy: list[str]
) -> Outcome:
    """The blocked ops are reported as they stood before the split, under their own names."""
    halves = survey.after(workspace)
    halves.analyse(legacy)
    for path in set(legacy) - set(halves.analyses):
        raise CannotPort(halves.findings[path][0].text, "Move the blocked code by hand.")
    staying = [x for x in unsplit.ops if x.state is State.BLOCKED and not x.is_held_back]
    apart = survey.graph.backends_apart
    names = {op.name for op in ops} - {x.op for x in staying if x.backend not in apart}
    outcome = Planner(halves, [op for op in halves.project.ops if op.name in names]).run()
    freed = [status for status in outcome.ops if status.state is not State.BLOCKED]
    was_held = {status.op for status in unsplit.ops if status.is_held_back}
    if was_held and was_held.isdisjoint(status.op for status in freed):
        causes = (blocker.text for status in outcome.ops for blocker in status.blockers)
        raise CannotPort(f"the rest would stay blocked, as {next(causes)}", "Mend that first.")
    outcome = told_before(outcome, workspace)
    left = {(x.op, x.backend): x for x in unsplit.ops} | {(x.op, x.backend): x for x in freed}
    statuses = (dataclasses.replace(x, moves_with=()) if x in staying else x for x in left.values())
    messages = [*(message for message in outcome.messages if not message.blocks), *unsplit.blockers]
    return dataclasses.replace(outcome, ops=tuple(statuses), messages=in_order(messages))
