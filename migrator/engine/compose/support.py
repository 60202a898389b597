"""The generated support header, which holds just the helpers that the ported code uses."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache

from migrator.core.errors import MigrateError
from migrator.core.finding import Helper
from migrator.core.workspace import Workspace, as_bytes
from migrator.cpp.lex.tokens import bare_code
from migrator.engine.compose.formatting import format_generated
from migrator.engine.compose.needs import include_lines, needed_headers
from migrator.engine.registry import pack_files
from migrator.model.project import Project

NAME = "stable_compat"  # what rules call the namespace
FORMAT = 1
_STAMP = re.compile(r"// migrate support header, format (\d+)\n")
_MARK = re.compile(r"^// helper: (\S+)\n", re.MULTILINE)
_OUTSIDE = "// outside\n"
_HEAD = f"""\
// migrate support header, format {FORMAT}
//
// What this project needs of the stable ABI and torch has no spelling for.
// Later runs add helpers and keep your edits to the ones that are here.
#pragma once
"""


@cache
def _fixed_helpers() -> dict[str, Helper]:
    texts = (
        (file.stem, as_bytes(file.read_text("utf-8"))) for file in pack_files("support/**/*.h")
    )
    tables = [
        tomllib.loads(file.read_text("utf-8")) for file in pack_files("support/**/guards.toml")
    ]
    helpers = {}
    for name, text in texts:
        code = text.removeprefix(_OUTSIDE)
        for guard in (g for table in tables for p, g in table.items() if fnmatchcase(name, p)):
            code = f"#if {guard}\n{code}#endif"
        helpers[name] = Helper(name, code, text.startswith(_OUTSIDE))
    return helpers


@dataclass(frozen=True)
class SupportHeader:
    path: str
    namespace: str

    @classmethod
    def of(cls, project: Project) -> SupportHeader:
        """The project's own if it has one; else a new one, under a name that is still free."""
        for path in project.code:
            if stamp := _STAMP.search(project.text(path), 0, 4096):
                if int(stamp[1]) > FORMAT:
                    raise MigrateError(f"{path} was written by a newer migrate; upgrade this one")
                named = re.search(r"HIDDEN_NAMESPACE_BEGIN\((\w+)\)", project.text(path))
                return cls(path, named[1] if named else NAME)
        name, count = NAME, 1
        while any(name in path or name in project.text(path) for path in project.code):
            count += 1
            name = f"{NAME}_{count}"
        homes = {each.path for each in project.registrations} or project.sources
        folder = posixpath.commonpath([posixpath.dirname(path) for path in homes] or [""])
        return cls(posixpath.join(folder, f"{name}.h"), name)

    def renamed(self, text: str) -> str:
        return text if self.namespace == NAME else re.sub(rf"\b{NAME}\b", self.namespace, text)

    def used_in(self, text: str) -> set[str]:
        return set(re.findall(rf"\b{self.namespace}\s*::\s*(\w+)", bare_code(text)))

    def add(self, workspace: Workspace, helpers: Iterable[Helper | str]) -> None:
        """Adds the helpers, named or generated, with all that they use."""
        old = workspace.read(self.path) if workspace.exists(self.path) else ""
        blocks = self._read(old)
        added: dict[str, Helper] = {}
        pending = list(helpers)
        while pending:
            wanted = pending.pop()
            helper = _fixed_helpers().get(wanted) if isinstance(wanted, str) else wanted
            if helper and helper.name not in blocks and helper.name not in added:
                added[helper.name] = helper._replace(code=self.renamed(helper.code).strip("\n"))
                pending += self.used_in(added[helper.name].code)
        if added:
            listing = "".join(f"// helper: {h.name}\n{h.code}\n\n" for h in added.values())
            tidy = _blocks(format_generated(listing))
            blocks |= {name: helper._replace(code=tidy[name]) for name, helper in added.items()}
            workspace.write(self.path, self._render(blocks, old))

    def _read(self, text: str) -> dict[str, Helper]:
        inside, _, outside = text.partition(f"HIDDEN_NAMESPACE_END({self.namespace})")
        return {
            name: Helper(name, code, is_outside)
            for section, is_outside in ((inside, False), (outside, True))
            for name, code in _blocks(section).items()
        }

    def _render(self, blocks: dict[str, Helper], old: str) -> str:
        ordered = self._in_order(blocks)
        begin = f"HIDDEN_NAMESPACE_BEGIN({self.namespace})"
        end = f"HIDDEN_NAMESPACE_END({self.namespace})"
        body = "\n\n".join(
            [
                begin + _MARK.split(old.partition(begin)[2].partition(end)[0])[0].rstrip(),
                *(f"// helper: {h.name}\n{h.code}" for h in ordered if not h.outside),
                end + _MARK.split(old.partition(end)[2])[0].rstrip(),
                *(f"// helper: {h.name}\n{h.code}" for h in ordered if h.outside),
            ]
        )
        return f"{_head(old.partition(begin)[0], old)}\n{_includes(body)}\n{body}\n"

    def _in_order(self, blocks: dict[str, Helper]) -> list[Helper]:
        """By name, but each after those that it uses."""
        ordered: dict[str, Helper] = {}
        entered: set[str] = set()

        def visit(name: str) -> None:
            if name not in entered:
                entered.add(name)
                used = self.used_in(blocks[name].code)
                for other in sorted(blocks):
                    if other.partition(".")[0] in used:
                        visit(other)
                ordered[name] = blocks[name]

        for name in sorted(blocks):
            visit(name)
        return list(ordered.values())


def _blocks(text: str) -> dict[str, str]:
    pieces = _MARK.split(text)[1:]
    return {name: code.strip("\n") for name, code in zip(pieces[::2], pieces[1::2], strict=True)}


def _includes(body: str) -> str:
    return include_lines(needed_headers(body, "c++", complete=True), guard_device=True)


def _head(old_head: str, old: str) -> str:
    """What stands above the helpers, less the includes that `_includes` writes anew."""
    if not old_head:
        return _HEAD
    generated = _includes(old.removeprefix(old_head)).splitlines()
    kept = [line for line in old_head.splitlines() if line not in generated]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).rstrip() + "\n"
