"""Re-checks a draft: the ported sources as stable code, and all that include an edited header."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from migrator.core.finding import Finding
from migrator.core.outcome import Level
from migrator.core.release import Release
from migrator.core.span import Span
from migrator.core.workspace import Workspace
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.tree import Diagnostic
from migrator.cpp.parse.workers import Failure
from migrator.engine import problems
from migrator.engine.analysis import Analysis
from migrator.engine.parser import Parser
from migrator.engine.recheck.compile import new_errors
from migrator.engine.recheck.target import missing_in_target
from migrator.model.files import language_of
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
        self._results: dict[object, list[Diagnostic] | Failure] = {}

    def check(self, workspace: Workspace, chosen: set[str], finished: set[str]) -> Verdict:
        verdict = Verdict()
        jobs = [self._job(workspace, path, stable=True) for path in sorted(finished)]
        for job, errors in zip(jobs, self._errors(jobs), strict=True):
            verdict.blockers += [(job.path, each) for each in self._findings(job, errors)]
        if not verdict.blockers:
            self._check_bystanders(workspace, chosen, verdict)
        return verdict

    def _check_bystanders(self, workspace: Workspace, chosen: set[str], verdict: Verdict) -> None:
        project = self._project
        causes: dict[str, set[str]] = {}
        for header in workspace.edited:
            if header in project.code and not language_of(header):
                includers = set(project.includers(header))
                for path in includers - chosen:
                    if project.is_legacy(path) and not project.is_outside(path):
                        causes.setdefault(path, set()).update(includers & chosen)
        jobs = [self._job(workspace, path, stable=False) for path in sorted(causes)]
        pairs = zip(jobs, self._errors(jobs), strict=True)
        failed = {job.path: errors for job, errors in pairs if errors}
        # A file that was broken before is no worse off, and is not this port's business.
        before = [self._job(project.workspace, path, stable=False) for path in failed]
        for job, old in zip(before, self._errors(before), strict=True):
            if _texts(failed[job.path]) - _texts(old):
                verdict.ties += [(cause, job.path) for cause in causes[job.path]]

    def _job(self, workspace: Workspace, path: str, *, stable: bool) -> Job:
        job = self._parser.job(workspace, path, self._target(path), stable=stable)
        analysis = self._analyses.get(path) or Analysis(path)
        flags = (*job.flags, *analysis.base_flags)
        return dataclasses.replace(job, flags=flags, known_errors=analysis.known_errors)

    def _errors(self, jobs: list[Job]) -> list[list[Diagnostic] | Failure]:
        keys = [(job.path, job.header, hash(tuple(job.texts.items()))) for job in jobs]
        fresh = {key: job for key, job in zip(keys, jobs, strict=True) if key not in self._results}
        results = self._parser.run("re-checking", new_errors, list(fresh.values()), _is_empty)
        self._results.update(zip(fresh, results, strict=True))
        return [self._results[key] for key in keys]

    def _findings(self, job: Job, errors: list[Diagnostic] | Failure) -> list[Finding]:
        project = self._project
        original = {path: project.text(path) for path in job.editable}
        if isinstance(errors, Failure):
            texts = [f"the ported code could not be checked: {errors.why}"]
        elif errors:
            return problems.recheck_errors(job, errors, original)
        else:
            texts = [
                f"the port needs {name}, which torch {job.target} does not have"
                for path, before in original.items()
                if job.texts[path] != before and language_of(path)
                for name in missing_in_target(before, job.texts[path], job.target)
            ]
        advice = "Pass a newer --target, or port this file by hand."
        return [
            Finding(Level.MANUAL, Span(job.path, 0, 0), t, advice, rule="recheck") for t in texts
        ]


def _is_empty(errors: list[Diagnostic]) -> bool:
    return not errors


def _texts(errors: list[Diagnostic] | Failure) -> set[str]:
    return {errors.why} if isinstance(errors, Failure) else {error.text for error in errors}
