"""Edits of kernel-builder's `build.toml`."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from migrator.build.distribution import read_toml
from migrator.build.edit.entries import Entry, entry
from migrator.build.edit.operation import BuildEdit, Way
from migrator.build.edit.toml_file import editing_toml
from migrator.build.info import BuildInfo
from migrator.build.scripts.kernel_builder import files_by_backend, stable_releases
from migrator.core.errors import CannotPort
from migrator.core.release import Release
from migrator.core.workspace import Workspace

_FIRST_EDITION_WITH_A_TABLE = 5
Place = tuple[Any, str]  # an array of tomlkit's, and the name in it


class TomlLists:
    """Every name in a `src` array that is one of `sources`."""

    stable_entries: tuple[Entry[Place], ...] = ()
    only_marks = False

    def __init__(self, document: Any, sources: Collection[str]) -> None:
        sections = [document["torch"], *document.get("kernel", {}).values()]
        places = ((section["src"], str(name)) for section in sections for name in section["src"])
        found = (entry(json.dumps(place[1]), place, sources) for place in places)
        self.entries = list(filter(None, found))

    def add(self, path: str, model: Entry[Place]) -> None:
        array, name = model.place
        array.insert(array.index(name) + 1, json.loads(model.naming(path)))

    def drop(self, listed: Entry[Place]) -> None:
        array, name = listed.place
        array.remove(name)


@dataclass(frozen=True)
class UseStableAbi(BuildEdit):
    """Have kernel-builder build these backends against the stable ABI of these releases."""

    path: str  # of the build.toml
    releases: tuple[tuple[str, Release], ...]

    @property
    def script(self) -> str:
        return self.path

    @property
    def advice(self) -> str:
        return "Run `kernel-builder update-build`, and then `migrate all` again."

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [self._set]

    def _set(self, workspace: Workspace) -> None:
        settings = read_toml(workspace, self.path)
        old = stable_releases(settings)
        new = old | {backend: max(x, old.get(backend, x)) for backend, x in self.releases}
        if new == old:
            return
        is_uniform = len(set(new.values())) == 1 and new.keys() >= files_by_backend(settings).keys()
        has_tables = settings["general"].get("edition", 0) >= _FIRST_EDITION_WITH_A_TABLE
        if not is_uniform and not has_tables:
            raise CannotPort("this edition of build.toml has one release for all backends")
        with editing_toml(workspace, self.path) as document:
            table = {backend: str(release) for backend, release in new.items()}
            if isinstance(settings["torch"].get("stable-abi"), dict):
                document["torch"]["stable-abi"].update(table)
            else:
                document["torch"]["stable-abi"] = str(max(new.values())) if is_uniform else table

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        found = stable_releases(read_toml(workspace, self.path))
        for backend, release in self.releases:
            if backend not in found or found[backend] < release:
                raise CannotPort(f"{self.path} would not build {backend} for torch {release}")
