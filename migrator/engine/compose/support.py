"""The generated support headers, which hold just the helpers that the ported code uses."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from migrator.build.distribution import distribution_folder
from migrator.build.support.format import (
    BACKENDS,
    FORMAT,
    GUARD_END,
    HEAD,
    MARK,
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
from migrator.engine.compose.helper_files import helper_files, named
from migrator.engine.compose.needs import (
    TENSOR_H,
    include_lines,
    needed_beyond_tensor_h,
    needed_headers,
)
from migrator.model.project import Project

NAME = "stable_compat"  # what rules call the namespace
_SHIMS = ("torch/csrc/inductor/aoti_torch/c/shim.h", "torch/csrc/stable/c/shim.h")


def _mps_guard() -> str:
    """The condition that most MPS helpers are under. Their own header states it once."""
    guards = [guard for x in helper_files().values() if x.backend == "mps" for guard in x.guards]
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
        wanted = {name if name in self._backend_of else family(name) for name in names}
        backends = {x for name, x in self._backend_of.items() if {name, family(name)} & wanted}
        return sorted(header_beside(self._main, backend) for backend in backends)

    def add(self, helpers: Iterable[Helper | str]) -> None:
        old = list(self._helpers)
        self._gather(list(helpers))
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

    def _gather(self, pending: list[Helper | str]) -> None:
        """Take the helpers that are not there yet, and all that they use."""
        while pending:
            wanted = pending.pop()
            is_file = isinstance(wanted, str)
            for helper in named(wanted) if isinstance(wanted, str) else [wanted]:
                own = family(helper.name)
                # A block with the plain name of a file has all that file's overloads.
                if helper.name in self._helpers or (is_file and own in self._helpers):
                    continue
                code = self._support.renamed(helper.code).strip("\n")
                self._helpers[helper.name] = helper._replace(code=code)
                for used in self._support.used_in(code):
                    # An overload that calls its own name builds on the file's first.
                    pending.append(named(own)[0].name if is_file and used == own else used)

    def _choose_backend(self, name: str, used: set[str]) -> str:
        """A helper that uses one of a backend's goes to that backend too."""
        own = helper_files()[name].backend if name in helper_files() else ""
        of_used = (x for other, x in self._backend_of.items() if family(other) in used)
        return (own or max(of_used, default="")) if self._is_split else ""

    def _guarded(self, name: str) -> str:
        code = self._helpers[name].code
        for guard in helper_files()[name].guards if name in helper_files() else ():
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
        includes = self._includes(backend, body)
        for lines in dict.fromkeys([*self._includes(backend, begin + old_body), *includes]):
            head = head.replace(lines, "", 1)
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
        code = f"{guard}\n{body}"
        headers = needed_headers(code, "c++", complete=True)
        if self._is_split and headers & {TENSOR_H, *_SHIMS}:
            headers = {TENSOR_H, *needed_beyond_tensor_h(code)}
        lines = re.findall(r"#if .*\n.*\n#endif\n|.*\n", include_lines(headers, guard_device=True))
        others = set(self.holding(self._support.used_in(body))) - {
            header_beside(self._main, backend)
        }
        return lines + [f'#include "{as_bytes(posixpath.basename(x))}"\n' for x in sorted(others)]
