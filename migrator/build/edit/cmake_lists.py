"""The lists of sources in a CMake file."""

from __future__ import annotations

from collections.abc import Collection

from migrator.build.edit.cmake_script import CMakeFile, as_argument
from migrator.build.edit.entries import Entry, entry, follows, is_list_name
from migrator.build.info import PIN_MACRO
from migrator.build.scripts.cmake_syntax import Argument, Command

Place = tuple[Command, Argument]


class CMakeLists:
    """Every argument that names one of `sources`."""

    def __init__(self, file: CMakeFile, sources: Collection[str]) -> None:
        self._file = file
        places = ((command, word) for command in file.commands for word in command.arguments)
        found = (entry(file.source(place[1]), place, sources) for place in places)
        self.entries = list(filter(None, found))

    @property
    def stable_entries(self) -> list[Entry[Place]]:
        """The entries of a variable whose name says "stable", or of a command that pins them."""
        return [listed for listed in self.entries if _lists_stable_sources(listed.place[0])]

    @property
    def only_marks(self) -> bool:
        """Whether the stable list only sets properties, so that no entry is built for it."""
        return any(
            is_list_name(word.text) or PIN_MACRO in word.text
            for command in self._file.commands
            if command.name.startswith("set_")
            for word in command.arguments
        )

    def add(self, path: str, model: Entry[Place]) -> None:
        neighbours = (listed for listed in self.entries if listed.place[0] == model.place[0])
        self._file.add_argument(follows(path, neighbours).place[1], as_argument(model.naming(path)))

    def drop(self, listed: Entry[Place]) -> None:
        command, word = listed.place
        others = [x.text for x in command.arguments if x != word]
        if others[:1] == ["PROPERTIES"] or (others[:1] == ["REMOVE_ITEM"] and len(others) == 2):
            self._file.replace(command, "")  # CMake refuses these commands with no file.
        else:
            self._file.drop(word)


def _lists_stable_sources(command: Command) -> bool:
    words = [argument.text for argument in command.arguments]
    if command.name == "set_source_files_properties":
        return PIN_MACRO in " ".join(words)
    variable = words[command.name == "list" :][:1] if command.name in ("set", "list") else []
    return any(map(is_list_name, variable)) and "REMOVE_ITEM" not in words
