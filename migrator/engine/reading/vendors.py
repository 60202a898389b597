"""Finds the sources and macros that only a build with an absent vendor's toolkit uses."""

from __future__ import annotations

import importlib.util
import posixpath
import re
from collections import defaultdict
from functools import cached_property

from migrator.build.scripts.old_torch import needs_old_torch
from migrator.core.errors import MigrateError
from migrator.cpp.parse.tree import Diagnostic
from migrator.engine.reading.header_search import HeaderSearch, first_lacking
from migrator.model.build_conditions import BuildBranch, BuildConditions, Mention
from migrator.model.includes import is_legacy_header
from migrator.model.project import Project

_OUR_BACKEND = re.compile("cuda|mps|metal|darwin", re.IGNORECASE)
# The rest of a vendor's sources tend to be plain wrappers, which lack nothing.
_LACKING_SHARE = 1 / 3


class Vendors:
    """A branch of a build script is a vendor's if it imports a builder that is not installed, or if
    many of the sources that it alone lists include a header that is not. One for a torch without
    the stable ABI is treated alike."""

    def __init__(self, project: Project, search: HeaderSearch) -> None:
        self._project, self._search = project, search
        self._conditions = BuildConditions(project)
        self._defines: dict[str, bool] = {}

    def why_unbuildable(self, path: str) -> Diagnostic | None:
        if branch := self._vendor_branch(self._conditions.of_source(path)):
            is_old = needs_old_torch(branch.test)
            lack = "an older torch" if is_old else "a toolkit that is not installed"
            text = f"only the build of {branch} compiles it, and that needs {lack}"
            return Diagnostic(path, 0, 1, text, True, None, is_vendors=True)
        return None

    def defines(self, macro: str) -> bool:
        """Whether only vendors' builds define the macro."""
        if macro not in self._defines:
            mentions = self._conditions.of_macro(macro) if self._branches else []
            self._defines[macro] = self._vendor_branch(mentions) is not None
        return self._defines[macro]

    def _vendor_branch(self, mentions: list[Mention]) -> BuildBranch | None:
        found = [self._branches.intersection(mention.branches) for mention in mentions]
        return min(found[0]) if found and all(found) else None

    @cached_property
    def _branches(self) -> set[BuildBranch]:
        builders = (x for x in self._conditions.mentions if x.is_builder and x.branches)
        found = {x.branches[-1] for x in builders if not self._can_import(x.text)}
        found.update(
            x for m in self._conditions.mentions for x in m.branches if needs_old_torch(x.test)
        )
        listed: dict[BuildBranch, list[str]] = defaultdict(list)
        for path in self._project.sources if self._project.build.scripts else ():
            branches = {x.branches[-1:] for x in self._conditions.of_source(path)}
            if len(branches) == 1 and (only := branches.pop()):
                listed[only[0]].append(path)
        for branch, paths in listed.items():
            if branch not in found and not _OUR_BACKEND.search(branch.test):
                if sum(map(self._lacks_header, paths)) > _LACKING_SHARE * len(paths):
                    found.add(branch)
        return found

    def _can_import(self, module: str) -> bool:
        own = (posixpath.splitext(path)[0].split("/") for path in self._project.files)
        return importlib.util.find_spec(module) is not None or any(module in parts for parts in own)

    def _lacks_header(self, path: str) -> bool:
        workspace = self._project.workspace
        try:
            error = first_lacking(workspace, self._search.headers_of(workspace, path))
        except MigrateError:
            return False
        return error is not None and not is_legacy_header(error.missing_header)
