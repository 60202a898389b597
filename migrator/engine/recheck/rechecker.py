"""Re-checks a draft: the ported sources as stable code, and all that include an edited header."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from migrator.core.finding import Finding
from migrator.core.outcome import Level
from migrator.core.release import Release
from migrator.core.span import Span
from migrator.core.workspace import Workspace
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.workers import Failure
from migrator.engine import problems
from migrator.engine.analysis import Analysis
from migrator.engine.compose.marks import is_suppressed
from migrator.engine.parser import Parser
from migrator.engine.recheck.compile import Rechecked, recheck
from migrator.engine.recheck.resolution import differences, switched_branches
from migrator.engine.recheck.shared_helpers import setting_of, without_helper_bodies
from migrator.engine.recheck.target import missing_in_target
from migrator.model.project import Project


@dataclass
class Verdict:
    blockers: list[tuple[str, Finding]] = field(default_factory=list)  # with the source they block
    ties: list[tuple[str, str]] = field(default_factory=list)  # the second must move with the first


class Rechecker:
    def __init__(
        self,
        project: Project,
        parser: Parser,
        analyses: Mapping[str, Analysis],
        target: Callable[[str], Release],
    ) -> None:
        self._project, self._parser, self._analyses = project, parser, analyses
        self._target = target
        self._results: dict[object, Rechecked | Failure] = {}

    def check(self, workspace: Workspace, chosen: set[str], finished: set[str]) -> Verdict:
        verdict = Verdict()
        jobs = [self._job(workspace, path, stable=True) for path in sorted(finished)]
        for job, result in zip(jobs, self._results_of(jobs), strict=True):
            held = self._held_blockers(job, result)
            users = {user for blocker in held for user in self._users(blocker, job)} - chosen
            verdict.ties += [(job.path, user) for user in sorted(users)]
            if not users:
                verdict.blockers += [(job.path, x) for x in held or self._findings(job, result)]
        if not verdict.blockers and not verdict.ties:
            self._check_bystanders(workspace, chosen, verdict)
        return verdict

    def _held_blockers(self, job: Job, result: Rechecked | Failure) -> list[Finding]:
        """Those in a template that only other sources use, if the source fails on their lines."""
        analysis = self._analyses.get(job.path)
        if isinstance(result, Failure) or not analysis or not analysis.held or not result.errors:
            return []
        text, original = self._project.text, self._original(job)
        places = {problems.legacy_place(job, error, original) for error in result.errors}
        return [
            blocker
            for blocker in analysis.held
            for start in [text(blocker.span.path).rfind("\n", 0, blocker.span.start) + 1]
            if Span(blocker.span.path, start, start) in places
        ]

    def _users(self, blocker: Finding, job: Job) -> list[str]:
        """The sources that may instantiate the template, and so know how to port it."""
        project = self._project
        others = (path for path in project.includers(blocker.span.path) if path != job.path)
        return [path for path in others if project.is_legacy(path) and not project.is_outside(path)]

    def _original(self, job: Job) -> dict[str, str]:
        return {path: self._project.text(path) for path in job.editable}

    def _check_bystanders(self, workspace: Workspace, chosen: set[str], verdict: Verdict) -> None:
        project = self._project
        causes: dict[str, set[str]] = {}
        for header in workspace.edited:
            if header in project.code and project.is_header(header):
                includers = set(project.includers(header))
                for path in includers - chosen:
                    if project.is_legacy(path) and not project.is_outside(path):
                        causes.setdefault(path, set()).update(includers & chosen)
        jobs = [self._job(workspace, path, stable=False) for path in sorted(causes)]
        pairs = zip(jobs, self._results_of(jobs), strict=True)
        failed = {job.path: result for job, result in pairs if _texts(result)}
        # A file that was broken before is no worse off, and is not this port's business.
        before = [self._job(project.workspace, path, stable=False) for path in failed]
        for job, old in zip(before, self._results_of(before), strict=True):
            if _texts(failed[job.path]) - _texts(old):
                verdict.ties += [(cause, job.path) for cause in causes[job.path]]

    def _job(self, workspace: Workspace, path: str, *, stable: bool) -> Job:
        job = self._parser.job(workspace, path, self._target(path), stable=stable)
        analysis = self._analyses.get(path) or Analysis(path)
        flags = (*job.flags, *analysis.base_flags)
        return dataclasses.replace(job, flags=flags, known_errors=analysis.known_errors)

    def _results_of(self, jobs: list[Job]) -> list[Rechecked | Failure]:
        keys = [(job.path, job.header, hash(tuple(job.texts.items()))) for job in jobs]
        fresh = {key: job for key, job in zip(keys, jobs, strict=True) if key not in self._results}
        self._results.update(zip(fresh, self._run(list(fresh.values())), strict=True))
        return [self._results[key] for key in keys]

    def _run(self, jobs: list[Job]) -> list[Rechecked | Failure]:
        """One job of each setting compiles the helpers. If that job fails, they all do."""
        firsts: dict[Hashable, int] = {}
        leaders = [firsts.setdefault(setting_of(job), at) for at, job in enumerate(jobs)]
        light = [x if leaders[at] == at else without_helper_bodies(x) for at, x in enumerate(jobs)]
        results = self._parser.run("re-checking", recheck, light, _is_empty)
        again = [at for at, x in enumerate(jobs) if _texts(results[leaders[at]]) and light[at] != x]
        whole = self._parser.run("re-checking", recheck, [jobs[at] for at in again], _is_empty)
        redone = dict(zip(again, whole, strict=True))
        return [redone.get(at, result) for at, result in enumerate(results)]

    def _findings(self, job: Job, result: Rechecked | Failure) -> list[Finding]:
        original = self._original(job)
        if isinstance(result, Failure):
            texts = [f"the ported code could not be checked: {result.why}"]
        elif result.errors:
            return problems.recheck_errors(job, result.errors, original)
        else:
            texts = [
                f"the port needs {name}, which torch {job.target} does not have"
                for path, before in original.items()
                if job.texts[path] != before and not self._project.is_header(path)
                for name in missing_in_target(before, job.texts[path], job.target)
            ]
        advice = "Pass a newer --target, or port this file by hand."
        found = [
            Finding(Level.MANUAL, Span(job.path, 0, 0), x, advice, rule="recheck") for x in texts
        ]
        return found or self._changed_meanings(job, result)

    def _changed_meanings(self, job: Job, result: Rechecked | Failure) -> list[Finding]:
        if isinstance(result, Failure) or job.path not in self._analyses:
            return []
        findings: list[Finding] = []
        for flags, after in result.resolutions.items():
            before = self._analyses[job.path].resolutions[flags]
            findings += map(problems.changed_call, differences(before, after))
            switched = sorted(switched_branches(before, after))
            findings += [problems.switched_branch(*first) for first in switched[:1]]
        text = self._project.text
        return [x for x in dict.fromkeys(findings) if not is_suppressed(x, text(x.span.path))]


def _is_empty(result: Rechecked) -> bool:
    return not result.errors


def _texts(result: Rechecked | Failure) -> set[str]:
    return {result.why} if isinstance(result, Failure) else {error.text for error in result.errors}
