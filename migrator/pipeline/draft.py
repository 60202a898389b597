"""One attempt at the port: the chosen sources' findings become the project's new text."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence

from migrator.compose import marks
from migrator.compose.composer import compose
from migrator.compose.formatting import format_changes
from migrator.compose.support import SupportHeader
from migrator.match import registry
from migrator.match.finding import Finding
from migrator.match.port import Port
from migrator.outcome import Level
from migrator.pipeline.include_placer import IncludePlacer

INCLUDES_ORDER = 80


class Draft:
    """`port.findings` are the rules' findings; the draft's own `findings` are those that hold."""

    def __init__(self, port: Port, rules: tuple[str, ...], support: SupportHeader) -> None:
        self._rules, self._support = rules, support
        self.workspace = port.workspace
        composition = compose(port.findings, port.project.workspace.original)
        for path, text in composition.texts.items():
            self.workspace.write(path, text)
        self.findings = sorted(composition.live, key=lambda finding: finding.span)
        self._port = dataclasses.replace(port, findings=self.findings)
        self.late: list[Finding] = [f for f in self.findings if f.rule == "overlap"]

    def finish(self) -> None:
        """Afterwards, `late` holds the blockers that only the whole draft could show."""
        handlers = registry.handlers(self._rules, "project")
        self._run([each for each in handlers if each.trigger.order < INCLUDES_ORDER])
        IncludePlacer(self._port, self._support, self.findings).run()
        self._run([each for each in handlers if each.trigger.order >= INCLUDES_ORDER])
        format_changes(self.workspace)
        for path in self._port.unfinished:
            self.workspace.write(path, marks.mark_unfinished(self.workspace.read(path)))

    def _run(self, handlers: Sequence[registry.Handler]) -> None:
        for handler in handlers:
            found = [
                dataclasses.replace(f, rule=handler.rule) for f in handler.function(self._port)
            ]
            self.findings += found
            self.late += [finding for finding in found if finding.level is Level.MANUAL]
