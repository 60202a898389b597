"""One attempt at the port: the chosen sources' findings become the project's new text."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence

from migrator.core.finding import Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.engine import registry
from migrator.engine.compose import marks, short_names
from migrator.engine.compose.composer import compose
from migrator.engine.compose.formatting import format_changes
from migrator.engine.compose.include_placer import IncludePlacer
from migrator.engine.compose.support import SupportHeader
from migrator.engine.compose.uncalled import simplified
from migrator.engine.port import Port
from migrator.engine.project_rules import run_project_rules
from migrator.engine.registry import Phase


class Draft:
    """`port.findings` are the rules' findings; the draft's own `findings` are those that hold."""

    def __init__(self, port: Port, rules: tuple[str, ...], support: SupportHeader) -> None:
        self._rules, self._support = rules, support
        self.workspace = port.workspace
        findings = (simplified(finding, port.project, support) for finding in port.findings)
        composition = compose(findings, port.project.workspace.original)
        for path, text in composition.texts.items():
            self.workspace.write(path, text)
        self.findings = sorted(composition.live, key=lambda finding: finding.span)
        self._port = dataclasses.replace(port, findings=self.findings)
        self.late: list[Finding] = [f for f in self.findings if f.rule == "overlap"]
        self.shortened: set[str] = set()  # the sources in whose files a type got its short name

    def finish(self, may_shorten: Collection[str] = ()) -> None:
        """Afterwards, `late` holds the blockers that only the whole draft could show."""
        handlers = registry.handlers(self._rules, "project")
        self._run(
            [
                handler
                for handler in handlers
                if Phase.PREPARE < handler.trigger.order < Phase.INCLUDES
            ]
        )
        IncludePlacer(self._port, self._support, self.findings).run()
        self._run([handler for handler in handlers if handler.trigger.order >= Phase.INCLUDES])
        if short_names.RULE in self._rules:
            self._shorten_names(set(may_shorten) - self._port.unfinished)
        format_changes(self.workspace)
        for path in self._port.unfinished:
            self.workspace.write(path, marks.mark_unfinished(self.workspace.read(path)))

    def _shorten_names(self, sources: set[str]) -> None:
        """In those sources, and in the edited headers that no other source of the port reaches."""
        port, workspace = self._port, self.workspace
        reaching: dict[str, set[str]] = defaultdict(set)
        for source in filter(workspace.exists, port.sources):
            for path in port.project.includes.closure(workspace, source):
                reaching[path].add(source)
        for path in sorted(reaching.keys() & set(workspace.edited) & set(port.project.code)):
            if reaching[path] <= sources and not self._support.is_one(path):
                text = short_names.shortened(port, path, reaching[path])
                if text != workspace.read(path):
                    workspace.write(path, text)
                    self.shortened |= reaching[path]
                    self.findings.append(
                        Finding(Level.FIX, Span(path, 0, 0), rule=short_names.RULE)
                    )

    def _run(self, handlers: Sequence[registry.Handler]) -> None:
        for finding in run_project_rules(self._port, handlers):
            self.findings.append(finding)
            if finding.level is Level.MANUAL:
                self.late.append(finding)
