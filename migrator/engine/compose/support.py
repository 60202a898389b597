"""The generated support headers, which hold just the helpers that the ported code uses."""

from __future__ import annotations

import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, cached_property

from migrator.build.distribution import distribution_folder
from migrator.build.support.format import (
    BACKENDS,
    FORMAT,
    GUARD_END,
    HEAD,
    MARK,
    UNDER_TENSOR_H,
    format_of,
    header_beside,
    helper_blocks,
)
from migrator.build.support.hip_names import ADAPTER, adapter, with_rocm_conditions
from migrator.build.support.order import family, merged_order
from migrator.core.errors import MigrateError
from migrator.core.finding import Helper
from migrator.core.workspace import Workspace, as_bytes
from migrator.cpp.lex.tokens import bare_code
from migrator.engine.compose.formatting import format_generated
from migrator.engine.compose.needs import include_lines, needed_headers
from migrator.engine.registry import pack_files
from migrator.model.project import Project

NAME = "stable_compat"  # what rules call the namespace
_OUTSIDE = "// outside\n"


@dataclass(frozen=True)
class _Fixed:
    """A helper that a pack holds as a file."""

    helper: Helper
    backend: str
    guards: tuple[str, ...]  # the conditions that `guards.toml` puts it under


@cache
def _fixed_helpers() -> dict[str, _Fixed]:
    tables = [tomllib.loads(x.read_text("utf-8")) for x in pack_files("support/**/guards.toml")]
    helpers = {}
    for file in pack_files("support/**/*.h"):
        name, text = file.stem, as_bytes(file.read_text("utf-8"))
        guards = (
            guard for table in tables for key, guard in table.items() if fnmatchcase(name, key)
        )
        helpers[name] = _Fixed(
            Helper(name, text.removeprefix(_OUTSIDE), text.startswith(_OUTSIDE)),
            file.parent.name if file.parent.name in BACKENDS else "",
            tuple(guards),
        )
    return helpers


def _mps_guard() -> str:
    """The condition that most MPS helpers are under. Their own header states it once."""
    guards = [guard for x in _fixed_helpers().values() if x.backend == "mps" for guard in x.guards]
    return max(guards, key=guards.count)


@dataclass(frozen=True)
class SupportHeader:
    path: str  # of the main header; a project of several distributions has more, see `path_for`
    namespace: str
    project: Project | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, project: Project) -> SupportHeader:
        """The project's own if it has one; else a new one, under a name that is still free."""
        own = [path for path in project.code if format_of(project.text(path))]
        for path in own:
            if format_of(project.text(path)) > FORMAT:
                raise MigrateError(f"{path} was written by a newer migrate; upgrade this one")
        name, count = NAME, 1
        if own and (named := re.search(r"NAMESPACE_BEGIN\((\w+)\)", project.text(own[0]))):
            name = named[1]
        while not own and any(name in path or name in project.text(path) for path in project.code):
            count += 1
            name = f"{NAME}_{count}"
        return cls(_main_header(project, project.code, name), name, project)

    def path_for(self, path: str) -> str:
        """The main header of the distribution that a file belongs to."""
        if self.project is None or not self._main_headers:
            return self.path
        return self._main_headers.get(distribution_folder(self.project.workspace, path), self.path)

    def is_one(self, path: str) -> bool:
        """Whether this is the path of a support header, which need not exist yet."""
        mains = {self.path, *self._main_headers.values()}
        return any(
            path == header_beside(main, backend) for main in mains for backend in ("", *BACKENDS)
        )

    def renamed(self, text: str) -> str:
        return text if self.namespace == NAME else re.sub(rf"\b{NAME}\b", self.namespace, text)

    def used_in(self, text: str) -> set[str]:
        return set(re.findall(rf"\b{self.namespace}\s*::\s*(\w+)", bare_code(text)))

    def add(self, workspace: Workspace, helpers: Iterable[Helper | str]) -> None:
        """Add the helpers, named or generated, with all that they use, to the main header."""
        _Headers(self, workspace, self.path, is_split=False).add(helpers)

    def provide(
        self, workspace: Workspace, wanted: Mapping[str, Iterable[Helper | str]]
    ) -> dict[str, list[str]]:
        """Add each file's helpers. Returns the support headers that each file must include."""
        by_main: dict[str, dict[str, list[Helper | str]]] = defaultdict(dict)
        for path, helpers in wanted.items():
            by_main[self.path_for(path)][path] = list(helpers)
        included = {}
        for main, by_file in by_main.items():
            is_split = format_of(workspace.read_or_none(main) or "") != 1
            headers = _Headers(self, workspace, main, is_split)
            headers.add(helper for helpers in by_file.values() for helper in helpers)
            for path, helpers in by_file.items():
                included[path] = headers.holding(
                    x if isinstance(x, str) else x.name for x in helpers
                )
        return included

    @cached_property
    def _main_headers(self) -> dict[str | None, str]:
        """By distribution, if there are several. Those that share code share a header."""
        if (project := self.project) is None:
            return {}
        folder_of = {path: distribution_folder(project.workspace, path) for path in project.code}
        groups = {folder_of[path]: {folder_of[path]} for path in project.sources}
        if len(groups) < 2:
            return {}
        for source in project.sources:
            reached = (folder_of[path] for path in project.closure(source) if path in folder_of)
            joined = set().union(*(groups.get(folder, {folder}) for folder in reached))
            groups |= dict.fromkeys(joined, joined)
        return {
            folder: _main_header(
                project, [x for x in folder_of if folder_of[x] in group], self.namespace
            )
            for folder, group in groups.items()
        }


def _main_header(project: Project, files: list[str], name: str) -> str:
    """The one among the files, or else a new one in the folder that their registrations share."""
    for path in files:
        if version := format_of(project.text(path)):
            return (
                path
                if version == 1
                else re.sub(rf"({'|'.join(BACKENDS.values())})(?=\.\w+$)", "", path)
            )
    among = set(files)
    homes = among & {found.path for found in project.registrations} or among & set(project.sources)
    folder = posixpath.commonpath([posixpath.dirname(path) for path in homes] or [""])
    return posixpath.join(folder, f"{name}.h")


class _Headers:
    """A main header and those beside it. Helpers that are there keep their text and their place."""

    def __init__(
        self, support: SupportHeader, workspace: Workspace, main: str, is_split: bool
    ) -> None:
        self._support, self._workspace, self._main, self._is_split = (
            support,
            workspace,
            main,
            is_split,
        )
        self._begin = f"HIDDEN_NAMESPACE_BEGIN({support.namespace})"
        self._end = f"HIDDEN_NAMESPACE_END({support.namespace})"
        self._helpers: dict[str, Helper] = {}
        self._backend_of: dict[str, str] = {}
        for backend in ("", *BACKENDS):
            inside, _, outside = self._text(backend).partition(self._end)
            for section, is_outside in ((inside, False), (outside, True)):
                for name, code in helper_blocks(section).items():
                    self._helpers[name] = Helper(name, code, is_outside)
                    self._backend_of[name] = backend

    def holding(self, names: Iterable[str]) -> list[str]:
        """The headers that hold these helpers, or any overload of these names."""
        wanted = set(names)
        backends = {x for name, x in self._backend_of.items() if {name, family(name)} & wanted}
        return sorted(header_beside(self._main, backend) for backend in backends)

    def add(self, helpers: Iterable[Helper | str]) -> None:
        old, pending, fixed = list(self._helpers), list(helpers), _fixed_helpers()
        while pending:
            wanted = pending.pop()
            known = fixed[wanted].helper if isinstance(wanted, str) and wanted in fixed else wanted
            if isinstance(known, Helper) and known.name not in self._helpers:
                code = self._support.renamed(known.code).strip("\n")
                self._helpers[known.name] = known._replace(code=code)
                pending += self._support.used_in(code)
        new = self._helpers.keys() - set(old)
        if not new:
            return
        uses = {name: self._support.used_in(helper.code) for name, helper in self._helpers.items()}
        for name in merged_order([], new, uses):
            self._backend_of[name] = self._choose_backend(name, uses[name])
        listing = "".join(f"// helper: {name}\n{self._guarded(name)}\n\n" for name in sorted(new))
        for name, code in helper_blocks(format_generated(listing)).items():
            self._helpers[name] = self._helpers[name]._replace(code=with_rocm_conditions(code))
        for backend in {self._backend_of[name] for name in new}:
            here = {name for name in self._helpers if self._backend_of[name] == backend}
            order: list[str] = []
            for outside in (False, True):
                part = {name for name in here if self._helpers[name].outside == outside}
                order += merged_order([x for x in old if x in part], new & part, uses)
            self._write(backend, [self._helpers[name] for name in order])

    def _choose_backend(self, name: str, used: set[str]) -> str:
        """A helper that uses one of a backend's goes to that backend too."""
        own = _fixed_helpers()[name].backend if name in _fixed_helpers() else ""
        of_used = (x for other, x in self._backend_of.items() if family(other) in used)
        return (own or max(of_used, default="")) if self._is_split else ""

    def _guarded(self, name: str) -> str:
        code = self._helpers[name].code
        for guard in _fixed_helpers()[name].guards if name in _fixed_helpers() else ():
            if (self._backend_of[name], guard) != ("mps", _mps_guard()):
                code = f"#if {guard}\n{code}\n#endif"
        return code

    def _text(self, backend: str) -> str:
        """The header's text, less the condition that encloses all its helpers."""
        text = self._workspace.read_or_none(header_beside(self._main, backend)) or ""
        if not format_of(text) or GUARD_END not in text:
            return text if format_of(text) else ""
        head, begin, body = text.partition(self._begin)
        return head[: head.rindex("#if ")] + begin + body.replace(GUARD_END, "")

    def _write(self, backend: str, helpers: list[Helper]) -> None:
        old = self._text(backend)
        head, begin, old_body = old.partition(self._begin)
        inside, _, outside = old_body.partition(self._end)
        parts = [
            self._begin + MARK.split(inside)[0].rstrip(),
            *(f"// helper: {x.name}\n{x.code}" for x in helpers if not x.outside),
            self._end + MARK.split(outside)[0].rstrip(),
            *(f"// helper: {x.name}\n{x.code}" for x in helpers if x.outside),
        ]
        body = "\n\n".join(parts) + "\n"
        head = head or HEAD.format(FORMAT if self._is_split else 1)
        head = ADAPTER.sub("", head)
        for lines in self._includes(backend, begin + old_body):
            head = head.replace(lines, "", 1)
        includes = self._includes(backend, body)
        libraries = "".join(lines for lines in includes if '"' not in lines)
        own = "".join(lines for lines in includes if '"' in lines)
        headers = needed_headers(body, "c++")
        if backend == "mps":
            body = f"#if {_mps_guard()}\n{body}{GUARD_END}"
        top = "\n".join([head, libraries, own, adapter(body, headers), ""])
        text = re.sub(r"\n{3,}", "\n\n", top) + body
        self._workspace.write(header_beside(self._main, backend), text)

    def _includes(self, backend: str, body: str) -> list[str]:
        """The lines that include each header that the helpers need."""
        guard = _mps_guard() if backend == "mps" and body else ""
        headers = needed_headers(f"{guard}\n{body}", "c++")
        if self._is_split and "torch/csrc/stable/tensor.h" in headers:
            headers -= UNDER_TENSOR_H
        else:
            headers = needed_headers(f"{guard}\n{body}", "c++", complete=True)
        lines = re.findall(r"#if .*\n.*\n#endif\n|.*\n", include_lines(headers, guard_device=True))
        others = set(self.holding(self._support.used_in(body))) - {
            header_beside(self._main, backend)
        }
        return lines + [f'#include "{as_bytes(posixpath.basename(x))}"\n' for x in sorted(others)]
