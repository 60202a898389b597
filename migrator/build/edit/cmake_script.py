"""The steps from which edits of a CMake file are made."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from migrator.build.info import Extension
from migrator.build.scripts.cmake_syntax import Argument, Command, commands, place_of_command
from migrator.core.workspace import Workspace, as_bytes, readable


class CMakeFile:
    """Changes name commands and arguments of the file as it was read, and take effect in `save`."""

    def __init__(self, workspace: Workspace, path: str) -> None:
        self.workspace, self.path = workspace, path
        self._raw = workspace.read(path)
        self.text = readable(self._raw)
        self.commands = commands(self.text)
        self._changes: list[tuple[int, int, str]] = []

    def source(self, part: Command | Argument) -> str:
        return self.text[part.start : part.end]

    def declarations(self, libraries: Iterable[Extension]) -> list[Command]:
        """The commands in this file that declare the libraries."""
        sites = {site for library in libraries for site in library.sites}
        return [x for x in self.commands if place_of_command(self.path, self.text, x) in sites]

    def commands_on(self, declaration: Command) -> list[Command]:
        """The declaration of a target, and the later commands that set the target up."""
        target, found = declaration.arguments[0].text, [declaration]
        for command in self.commands[self.commands.index(declaration) + 1 :]:
            words = [argument.text for argument in command.arguments]
            if command.name.startswith(("target_", "set_target_", "add_dependencies")):
                found += [command] if words[:1] == [target] else []
            elif words[:1] in (["TARGET"], ["TARGETS"]) and target in words:
                found.append(command)
        return found

    def replace(self, part: Command | Argument, text: str) -> None:
        self._changes.append((part.start, part.end, text))

    def rename(self, command: Command, name: str) -> None:
        self._changes.append((command.start, command.start + len(command.name), name))

    def insert_before(self, command: Command, lines: str) -> None:
        line_break = f"\n{self._indent(command)}"
        text = lines.replace("\n", line_break) + line_break
        self._changes.append((command.start, command.start, text))

    def insert_after(self, command: Command, lines: str) -> None:
        end = self._line_end(command)
        self._changes.append((end, end, f"\n{lines}".replace("\n", f"\n{self._indent(command)}")))

    def add_argument(self, after: Argument, word: str) -> None:
        """The word gets a line of its own if its neighbour has one. A comment stays put."""
        if not self._text_before(after).isspace():
            self._changes.append((after.end, after.end, f" {word}"))
            return
        line_end = self._line_end(after)
        end = line_end if self.text[after.end : line_end].lstrip().startswith("#") else after.end
        self._changes.append((end, end, f"\n{self._indent(after)}{word}"))

    def drop(self, argument: Argument) -> None:
        before = self._text_before(argument)
        rest = self.text[argument.end : self._line_end(argument)]
        if not before.strip() and not rest.partition("#")[0].strip():
            self._changes.append((argument.start - len(before) - 1, argument.end + len(rest), ""))
        else:
            spaces = len(before) - len(before.rstrip()) if before.strip() else 0
            self._changes.append((argument.start - spaces, argument.end, ""))

    def save(self) -> None:
        text = self.text
        for start, end, new in sorted(self._changes, key=lambda change: change[:2])[::-1]:
            text = text[:start] + new + text[end:]
        is_utf8 = as_bytes(self.text) == self._raw
        self.workspace.write(self.path, as_bytes(text) if is_utf8 else text)

    def _text_before(self, part: Command | Argument) -> str:
        return self.text[self.text.rfind("\n", 0, part.start) + 1 : part.start]

    def _indent(self, part: Command | Argument) -> str:
        before = self._text_before(part)
        return before[: len(before) - len(before.lstrip())]

    def _line_end(self, part: Command | Argument) -> int:
        return (self.text + "\n").index("\n", part.end)


@contextmanager
def editing_cmake(workspace: Workspace, script: str) -> Iterator[CMakeFile]:
    file = CMakeFile(workspace, script)
    yield file
    file.save()


def as_argument(word: str) -> str:
    return f'"{word}"' if set(word) & set(" ()#") and not word.startswith('"') else word
