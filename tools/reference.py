"""Writes the pages that are generated from the rules: `python -m tools.reference`."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from migrator.cpp.surface import offered, tabled_releases
from migrator.engine.registry import Rule, load_rules
from migrator_rules.tables import table
from migrator_rules.tensor.rename import renames

DOCS = Path(__file__).parents[1] / "docs"
_GENERATED = "<!-- Written by `python -m tools.reference`. Edit the rules, not this page. -->"


def pages() -> dict[Path, str]:
    return {DOCS / "rules.md": rule_reference(), DOCS / "support.md": support_matrix()}


def rule_reference() -> str:
    parts = ["# Rules", _GENERATED, "`migrate explain RULE` prints the same text."]
    rules = sorted(load_rules().values(), key=lambda rule: (rule.subject, rule.name))
    for subject, group in groupby(rules, lambda rule: rule.subject):
        parts.append(f"## {subject}")
        parts += (f"### {rule.name}\n\n{_fenced(rule)}" for rule in group)
    return "\n\n".join(parts) + "\n"


def _fenced(rule: Rule) -> str:
    def fence(block: re.Match[str]) -> str:
        return f"```\n{textwrap.dedent(block[0]).rstrip()}\n```\n"

    return re.sub(r"(?<=\n\n)    .*\n(?:\n*    .*\n)*", fence, rule.doc + "\n").rstrip()


def support_matrix() -> str:
    queries = table("tensor/queries.toml")
    methods = {old: f"{{}}.{new}()" for old, new in queries["renamed"].items()} | queries[
        "rewritten"
    ]
    for test, device in queries["device-tests"].items():
        methods.setdefault(f"Tensor::{test}", f"stable_compat::is_on({{}}, DeviceType::{device})")
    dead_ends = table("tensor/dead_ends.toml")["dead-end"]
    parts = [
        "# Support matrix",
        _GENERATED,
        "[ATen ops](aten.md), [registrations and pybind11](bindings.md) and [Metal](mps.md) have "
        "pages of their own. Any legacy name, call or macro that no rule takes blocks its op.",
        "## Dead ends",
        _table(
            ("No stable form", "Names", "Instead"),
            ((row["what"], _code(row["names"]), row["advice"]) for row in dead_ends),
        ),
        "## Macros",
        _table(("Rule", "Takes"), _macros()),
        "## Names",
        "Each may stand under `at::`, `c10::` or `torch::`.",
        _table(("Legacy", "Stable"), _names()),
        "## Queries",
        f"Unchanged: {_code(queries['same'])}.",
        _table(
            ("Legacy", "Stable"),
            ((f"`{old}()`", f"`{new.format('x')}`") for old, new in methods.items()),
        ),
    ]
    return "\n\n".join(parts) + "\n"


def _macros() -> Iterable[tuple[str, str]]:
    for rule in load_rules().values():
        triggers = (handler.trigger for handler in rule.handlers)
        keys = [key for t in triggers if t.event == "macro" and not t.fallback for key in t.keys]
        if keys:
            yield f"[{rule.name}](rules.md#{rule.name})", _code(keys)


def _names() -> Iterable[tuple[str, str]]:
    by_result: dict[str, list[str]] = {}
    for old, (*natives, last) in renames().items():
        choices = [f"`{last}`"]
        for native in natives:
            since = next(
                (release for release in tabled_releases() if offered(release).has(native)), None
            )
            choices += [f"`{native}` from {since}"] if since else []
        by_result.setdefault("; ".join(choices), []).append(old)
    return ((_code(olds), result) for result, olds in by_result.items())


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = (head, ("---",) * len(head), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8")
