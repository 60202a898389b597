"""Runs the project's tests or examples on a build, with the recorder in each Python process."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from migrator.verify import scratch
from migrator.verify.build import Build
from migrator.verify.child import recorder
from migrator.verify.recording import Recording


@dataclass(frozen=True)
class Run:
    code: int
    folder: Path

    @property
    def log(self) -> Path:
        return self.folder / "output.log"

    def recording(self) -> Recording:
        whole = Recording()
        for part in sorted(self.folder.glob("*.zip")):
            whole.add(Recording.load(part))
        return whole

    def skipped(self) -> set[tuple[str, str]]:
        """Targets whose calls could not be recorded, and why."""
        return self._pairs(recorder.SKIPPED)

    def alerts(self) -> set[tuple[str, str]]:
        """Names of determinism alerts, and devices."""
        return self._pairs(recorder.ALERTS)

    def _pairs(self, name: str) -> set[tuple[str, str]]:
        path = self.folder / name
        lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
        return {(first, second) for first, _, second in (line.partition("\t") for line in lines)}


def plain(build: Build, command: str, folder: Path) -> Run:
    return Run(build.run(command, scratch.fresh(folder) / "output.log"), folder)


def watched(build: Build, command: str, folder: Path, *, alerts: bool = False) -> Run:
    """Records the calls or, with deterministic algorithms on, the `alerts`."""
    start = f"start({str(build.home)!r}, {str(folder)!r}, alerts={alerts})"
    hook = f"from {recorder.__name__} import start\n{start}\n"
    (scratch.fresh(folder) / "sitecustomize.py").write_text(hook, encoding="utf-8")
    return Run(build.run(command, folder / "output.log", first=folder), folder)
