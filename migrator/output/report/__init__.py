"""The report stage: one outcome, shown to people and to other tools.

Each format is imported when it is asked for, so that a plain run pays for none of the others.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from migrator.core.errors import MigrateError

if TYPE_CHECKING:
    from migrator.core.outcome import Outcome
    from migrator.core.verification import Verification

FORMATS = ("text", "json", "github", "sarif")
View = Literal["port", "scan"]


def render(outcome: Outcome, format: str, *, view: View, written: bool) -> str:
    """The outcome for stdout: empty, or whole lines. `written` tells whether files were changed."""
    if format == "text":
        from migrator.output.report import text

        return text.scan(outcome) if view == "scan" else text.port(outcome, written=written)
    if format == "json":
        from migrator.output.report import json_format

        return json_format.render(outcome, view=view, written=written)
    if format == "github":
        from migrator.output.report import github

        return github.render(outcome, pending=view == "port" and not written)
    if format == "sarif":
        from migrator.output.report import sarif

        return sarif.render(outcome)
    raise MigrateError(f"there is no format {format!r}; choose from {', '.join(FORMATS)}")


def check_report_path(path: Path) -> None:
    """Refuses a `--report` path that cannot work. Call it before the work, not after."""
    if path.suffix.lower() not in (".md", ".html"):
        raise MigrateError(f"cannot tell what to write to {path}; name it FILE.md or FILE.html")
    if path.is_dir():
        raise MigrateError(f"{path} is a folder; give --report the name of a file")


def write_report(outcome: Outcome, path: Path, verification: Verification | None = None) -> None:
    """Writes the pull request's description (`.md`) or the review page (`.html`)."""
    from migrator.output.report import document

    check_report_path(path)
    make = document.markdown if path.suffix.lower() == ".md" else document.html
    content = make(outcome, verification)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
    except OSError as error:
        raise MigrateError(f"cannot write the report {path}: {error.strerror}") from None
