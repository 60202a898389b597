"""The steps of `verify`, in order: copy, build, audit, record, replay, judge."""

from __future__ import annotations

import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.core.errors import MigrateError
from migrator.core.request import Request
from migrator.core.verification import LibraryAudit, OpResult, Verdict, Verification
from migrator.model.project import Project
from migrator.output.report.layout import count
from migrator.verify import runs, scratch, trees
from migrator.verify.audit import audit
from migrator.verify.build import Build, BuildError, log_tail, python
from migrator.verify.job import Inventory
from migrator.verify.recording import Recording
from migrator.verify.trees import Revision
from migrator.verify.unbuilt import devices_with_sources, unbuilt_kernels

if TYPE_CHECKING:
    from migrator.verify.replay import Case, Replay


@dataclass(frozen=True)
class Options:
    before: Revision
    after: Revision
    work: Path
    build: str | None = None
    run: str | None = None
    examples: Path | None = None
    calls: Path | None = None
    save_calls: Path | None = None
    tolerance: float = 0.0
    pythons: tuple[Path, ...] = ()  # of other environments, each with its own torch

    @property
    def commands(self) -> dict[str, str]:
        """What makes the calls, by a name for people."""
        found = {self.run: self.run} if self.run else {}
        if self.examples:
            # Without -P, the file's folder would put the unbuilt project first on the path.
            found[self.examples.name] = python("-P", self.examples.resolve())
        return found


@dataclass
class Session:
    options: Options
    say: Callable[[str], None]
    libraries: list[LibraryAudit] = field(default_factory=list)
    ops: list[OpResult] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.work = self.options.work
        self.old = Build("before", self.work / "before")
        self.new = Build("after", self.work / "after")

    def verify(self) -> Verification:
        """A fault of the old build is bad input. A fault of the new one is a result."""
        options = self.options
        recording = Recording.load(options.calls) if options.calls else Recording()
        for interpreter in options.pythons:
            _check_has_torch(interpreter)
        sources = self._copy()
        self.say(f"verify runs the project's own build and code, in {self.work}")
        self._build(self.old, sources / "before")
        try:
            self._build(self.new, sources / "after")
        except BuildError as error:
            self.problems.append(str(error))
        else:
            for number, (name, command) in enumerate(options.commands.items()):
                recording.add(self._record(name, command, self.work / "runs" / str(number)))
            if options.save_calls:
                recording.save(options.save_calls)
            self._audit()
            self._replay(recording)
        scratch.remove(sources)
        return Verification(
            before=options.before.label,
            after=options.after.label,
            torch=version("torch"),
            libraries=tuple(self.libraries),
            ops=tuple(self.ops),
            problems=tuple(self.problems),
            notes=tuple(self.notes),
        )

    def _copy(self) -> Path:
        sources = scratch.fresh(self.work / "sources")
        before, after = self.options.before, self.options.after
        before.copy_to(sources / "before")
        after.copy_to(sources / "after")
        if trees.digest(sources / "before") == trees.digest(sources / "after"):
            raise MigrateError(
                f"{after.label} is the same as {before.label}; port first, or pass --base with "
                "the commit or folder from before the port"
            )
        return sources

    def _build(self, build: Build, sources: Path) -> None:
        self.say(f"building the project {build.name} the port")
        if not build.make(sources, self.options.build):
            self.say("that build is unchanged since the last run")

    def _record(self, name: str, command: str, folder: Path) -> Recording:
        """Calls are recorded on the old build. The same run on the new one tries its Python."""
        self.say(f"running `{name}` on both builds")
        old = runs.watched(self.old, command, folder / "before")
        recording = old.recording()
        if not recording.calls and not old.skipped():
            raise MigrateError(
                f"`{name}` called no op or C++ function of the project as built before the port; "
                f"it runs in a copy of that tree, and must import it. {log_tail(old.log)}"
            )
        self.notes += [
            f"some calls of {op} were left out: {why}" for op, why in sorted(old.skipped())
        ]
        new = runs.plain(self.new, command, folder / "after")
        if old.code:
            self.notes.append(
                f"`{name}` fails before the port too (exit code {old.code}, after it {new.code}); "
                "the calls that it made were replayed"
            )
        elif new.code:
            self.problems.append(f"`{name}` passes before the port, not after. {log_tail(new.log)}")
        else:
            self.notes.append(f"`{name}` passes on both builds")
        return recording

    def _audit(self) -> None:
        before, (after, leftovers) = audit(self.old)[0], audit(self.new)
        if not before:
            raise MigrateError(
                "the build made no shared library; pass --build with a command that leaves one "
                "in the project's folder"
            )
        self.libraries = before + after
        self.problems += leftovers
        for row in after:
            if row.abi == "legacy" or (row.abi == "mixed" and not leftovers):
                self.notes.append(
                    f"{row.path} has code that is not ported, so it is not stable yet"
                )

    def _replay(self, recording: Recording) -> None:
        # These import torch, which a mistake on the command line should not have to wait for.
        from migrator.verify.judge import Judge
        from migrator.verify.replay import choose_cases, replay
        from migrator.verify.script import write_script

        calls, results = self.work / "calls.zip", self.work / "results"
        recording.save(calls)
        cases = choose_cases(recording)
        if not cases:
            self.notes.append("no calls were given; pass --run or --examples to compare behaviour")
        work = f"{count(len(recording.calls), 'call')} as {count(len(cases), 'case')}"
        self.say(f"replaying {work} on the old build")
        old = replay(self.old, calls, cases, results / "before")
        self.say("replaying them on the new build")
        try:
            new = replay(self.new, calls, cases, results / "after", old)
        except BuildError as error:
            self.problems.append(str(error))
            return
        for name, why in new.inventory.failures.items():
            if name not in old.inventory.failures:
                self.problems.append(f"{name} does not load after the port: {why}")
        self.notes += _import_costs(old.inventory, new.inventory)
        scripts = partial(write_script, scratch.fresh(self.work / "scripts"), old, new)
        again = partial(replay, self.old, calls, folder=results / "again", reference=old)

        def profile(chosen: list[Case]) -> tuple[Replay, Replay]:
            self.say(f"profiling {chosen[0].call.target}, to find why it rounds differently")
            before, after = (
                replay(x, calls, chosen, results / f"profile_{x.name}", old, lists_aten_ops=True)
                for x in (self.old, self.new)
            )
            return before, after

        tolerance = self.options.tolerance
        judge = Judge(cases, old, new, tolerance, scripts, self._alerts_from_python, again, profile)
        project = Project(Request(self.old.tree))
        self.ops = list(judge.results(set(unbuilt_kernels(project, old.inventory))))
        ran = {known.backend.split()[-1] for known in self.ops if known.cases}
        for device in sorted(devices_with_sources(project) - ran):
            self.notes.append(f"nothing ran on {device}, so that code is not verified")
        for number, interpreter in enumerate(self.options.pythons):
            self._replay_elsewhere(interpreter, results / f"python{number}", cases, old, new)

    def _replay_elsewhere(
        self, interpreter: Path, folder: Path, cases: list[Case], old: Replay, new: Replay
    ) -> None:
        from migrator.verify.other_torch import replay_elsewhere

        self.say(f"replaying the recorded calls on the new build, under {interpreter}")
        unsettled = {op.op for op in self.ops if op.verdict is Verdict.UNSETTLED}
        try:
            other, results = replay_elsewhere(
                interpreter, folder, cases, (old, new), self.options.tolerance, unsettled
            )
        except BuildError as error:
            self.problems.append(f"under {interpreter}, {error}")
            return
        self.ops += results
        for name, why in other.inventory.failures.items():
            if name not in new.inventory.failures:
                self.problems.append(
                    f"{name} does not load on torch {other.inventory.torch}: {why}"
                )

    def _alerts_from_python(self) -> set[tuple[str, str]]:
        found: set[tuple[str, str]] = set()
        for name, command in self.options.commands.items():
            self.say(f"running `{name}` with deterministic algorithms on, to find a moved alert")
            found |= runs.watched(
                self.new, command, self.work / "runs/alerts", alerts=True
            ).alerts()
        return found


def _check_has_torch(interpreter: Path) -> None:
    code = "import importlib.util as util; raise SystemExit(not util.find_spec('torch'))"
    try:
        failed = subprocess.run([interpreter, "-c", code], capture_output=True).returncode
    except OSError as error:
        raise MigrateError(f"--python {interpreter} cannot be run: {error.strerror}") from None
    if failed:
        raise MigrateError(f"--python {interpreter} must be a Python that has torch installed")


def _import_costs(old: Inventory, new: Inventory) -> Iterator[str]:
    if old.modules:
        times = f"{old.import_seconds:.2f} s before the port and {new.import_seconds:.2f} s after"
        is_new = new.imports_compiler and not old.imports_compiler
        cause = ", when it also imports torch._dynamo" if is_new else ""
        yield f"beyond torch's own, the project's import takes {times}{cause}"
