"""`--format json`. docs/reports.md gives the shape; fields are named here one by one to hold it."""

from __future__ import annotations

import json

from migrator.core.outcome import Message, Outcome
from migrator.output.report import digest

VERSION = 1  # raised when a field is removed or changes its meaning, not when one is added


def render(outcome: Outcome, *, view: str, written: bool) -> str:
    document = {
        "version": VERSION,
        "view": view,
        "root": str(outcome.root),
        "written": written,
        "ops": [
            {
                "op": status.op,
                "backend": status.backend,
                "state": status.state,
                "files": status.files,
                "moves_with": status.moves_with,
                "blockers": [_finding(message) for message in status.blockers],
                "held_back": status.is_held_back,
                "held_by": [
                    {"symbol": holder.symbol, "path": holder.path, "ops": holder.ops}
                    for holder in status.held_by
                ],
                "keys": status.keys,
            }
            for status in outcome.ops
        ],
        "floors": [
            {"backend": floor.backend, "torch": str(floor.release), "reason": floor.reason}
            for floor in outcome.floors
        ],
        "modules": [
            {
                "module": module.module,
                "form": module.form,
                "reason": module.reason,
                "torch": str(module.release),
                "wheel": module.wheel,
            }
            for module in outcome.modules
        ],
        "files": [
            {"path": change.path, "action": digest.action(change)} for change in outcome.changes
        ],
        "findings": [_finding(message) for message in outcome.messages],
    }
    return json.dumps(document, indent=2) + "\n"


def _finding(message: Message) -> dict[str, object]:
    return {
        "rule": message.rule,
        "level": message.level,
        "path": message.path,
        "line": message.line,
        "column": message.column,
        "end_line": message.end_line,
        "text": message.text,
        "advice": message.advice,
        "symbol": message.symbol,
    }
