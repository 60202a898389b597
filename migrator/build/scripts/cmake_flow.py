"""Follows CMake's variables, loops, branches and functions, and hands on every other command."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from migrator.build.info import ScriptPlace
from migrator.build.scripts.cmake_syntax import Command, commands, place_of_command
from migrator.build.scripts.tree import ProjectFiles, absolute

Variables = dict[str, list[str]]
UNSET = "<unset>"  # stands for a variable that no file of the project sets
MAX_STEPS = 200_000
MAX_DEPTH = 40
MAX_TEXT = 2**20
_REFERENCE = re.compile(r"\$(ENV)?\{([^${}]*)\}")
_FALSE = re.compile(r"0|OFF|NO|FALSE|N|IGNORE|.*NOTFOUND|", re.IGNORECASE)
_BLOCKS = ("if", "foreach", "while", "function", "macro")


class CMakeInterpreter:
    """With `every_branch`, all branches run; without, those of a Linux build with CUDA."""

    def __init__(
        self,
        tree: ProjectFiles,
        every_branch: bool,
        handle: Callable[[CMakeInterpreter, str, list[str]], None],
    ) -> None:
        self.tree, self.every_branch, self.handle = tree, every_branch, handle
        self.variables: Variables = {"UNIX": ["1"], "CMAKE_SYSTEM_NAME": ["Linux"]}
        self.script = self.folder = ""
        self.site = ScriptPlace("", 0, 0)  # of the command that is being handled
        self._sites: dict[Command, ScriptPlace] = {}
        self._functions: dict[str, tuple[list[str], list[Command]]] = {}
        self._removed: list[tuple[str, str]] = []  # (variable, item), in the current branch
        self._steps = self._depth = self._branch_depth = 0

    def enter_folder(self, folder: str) -> None:
        saved = self.variables, self.folder
        self.folder, here = folder, [absolute(folder, "")]
        self.variables = {"CMAKE_SOURCE_DIR": here, **self.variables}
        self.variables["CMAKE_CURRENT_SOURCE_DIR"] = here
        self._include(posixpath.join(folder, "CMakeLists.txt"))
        lifted = {k[1:]: v for k, v in self.variables.items() if k.startswith("^")}
        self.variables, self.folder = saved[0] | lifted, saved[1]

    def _include(self, script: str) -> None:
        saved = self.script
        self._enter_script(script)
        text = self.tree.script(script) or ""
        block = commands(text)
        self._sites |= {command: place_of_command(script, text, command) for command in block}
        self._run(block)
        self._enter_script(saved)

    def _enter_script(self, script: str) -> None:
        self.script = script
        self.variables["CMAKE_CURRENT_LIST_DIR"] = [absolute(posixpath.dirname(script), "")]

    def _run(self, block: list[Command]) -> None:
        self._depth += 1
        rest = iter(block if self._depth < MAX_DEPTH else ())
        for command in rest:
            self._steps += 1
            if self._steps > MAX_STEPS:
                break
            if command.name in _BLOCKS:
                self._compound(_branches_of(command, rest))
            else:
                self.site = self._sites[command]
                self._simple(command.name, self._words(command))
        self._depth -= 1

    def _compound(self, branches: list[tuple[Command, list[Command]]]) -> None:
        head, body = branches[0]
        words = self._words(head)
        if head.name == "if":
            self._branch_depth += 1
            for test, block in branches:
                if self.every_branch or test.name == "else" or self._holds(self._words(test)):
                    self._run_branch(block)
                    if not self.every_branch:
                        break
            self._branch_depth -= 1
        elif head.name == "foreach" and words:
            for item in self._loop_items(words[1:]):
                self.variables[words[0]] = [item]
                self._run(body)
        elif head.name != "while" and words:
            self._functions[words[0].lower()] = words[1:], body

    def _run_branch(self, block: list[Command]) -> None:
        """What a branch takes out of a list is back after it, since a build may skip the branch."""
        outer, self._removed = self._removed, []
        self._run(block)
        for variable, item in self._removed if self.every_branch else ():
            self.variables[variable] = [*self.variables.get(variable, []), item]
        self._removed = outer

    def _remove(self, variable: str, is_removed: Callable[[str], object]) -> None:
        old = self.variables.get(variable, [])
        self._removed += [(variable, item) for item in old if is_removed(item)]
        self.variables[variable] = [item for item in old if not is_removed(item)]

    def _simple(self, name: str, words: list[str]) -> None:
        match name, words:
            case "set", [variable, *values]:
                self._set(variable, values)
            case "option", [variable, *rest]:
                on = "CUDA" in variable and not re.search("NO_|DISABLE|WITHOUT", variable)
                self.variables.setdefault(variable, ["ON"] if on else rest[1:2])
            case (("list" | "string"), ["APPEND" | "PREPEND", variable, *values]):
                self.variables[variable] = self.variables.get(variable, []) + values
            case "list", ["REMOVE_ITEM", variable, *values]:
                self._remove(variable, values.__contains__)
            case "list", ["FILTER", variable, "INCLUDE" | "EXCLUDE" as mode, "REGEX", pattern]:
                with suppress(re.error):
                    search = re.compile(pattern.replace("\\\\", "\\")).search
                    self._remove(variable, lambda item: bool(search(item)) == (mode == "EXCLUDE"))
            case "list", ["TRANSFORM", variable, "PREPEND", prefix]:
                self.variables[variable] = [prefix + x for x in self.variables.get(variable, [])]
            case "file", ["GLOB" | "GLOB_RECURSE" as kind, variable, *patterns]:
                self._set(variable, [x for pattern in patterns for x in self._glob(kind, pattern)])
            case "aux_source_directory", [folder, variable]:
                found = self._glob("GLOB", f"{folder}/*.c*")
                self.variables[variable] = self.variables.get(variable, []) + found
            case "project", [project, *_]:
                self.variables["PROJECT_NAME"] = [project]
                for variable in ("PROJECT_SOURCE_DIR", f"{project}_SOURCE_DIR"):
                    self.variables[variable] = [absolute(self.folder, "")]
            case "add_subdirectory", [folder, *_]:
                if inside := self.tree.inside(folder, self.folder):
                    self.enter_folder(inside)
            case "include", [file, *_] if file.endswith(".cmake"):
                if inside := self.tree.inside(file, self.folder):
                    self._include(inside)
            case _ if name in self._functions:
                parameters, body = self._functions[name]
                self.variables |= {x: [y] for x, y in zip(parameters, words, strict=False)}
                self.variables |= {"ARGN": words[len(parameters) :], "ARGV": words}
                self._run(body)
            case _:
                self.handle(self, name, words)

    def _set(self, variable: str, values: list[str]) -> None:
        if "CACHE" in values:
            values = self.variables.get(variable) or values[: values.index("CACHE")]
        if values[-1:] == ["PARENT_SCOPE"]:
            values = self.variables[f"^{variable}"] = values[:-1]
        old = self.variables.get(variable, [])
        if self.every_branch and self._branch_depth and self.tree.sources_among(old, self.folder):
            values = list(dict.fromkeys(old + values))
        self.variables[variable] = values

    def _glob(self, kind: str, pattern: str) -> list[str]:
        if not re.search(r"[*?\[]", pattern):
            return [absolute(pattern, self.folder)]
        folder, name = posixpath.split(pattern)
        deep = posixpath.join(folder, "**", name)
        return self.tree.glob(deep if kind == "GLOB_RECURSE" else pattern, self.folder)

    def _loop_items(self, words: list[str]) -> list[str]:
        if words[:2] == ["IN", "LISTS"]:
            return [item for name in words[2:] for item in self.variables.get(name, [])]
        return words[2:] if words[:2] == ["IN", "ITEMS"] else words

    def _words(self, command: Command) -> list[str]:
        words: list[str] = []
        for argument in command.arguments:
            text, count = argument.text, 1
            while count and len(text) < MAX_TEXT:
                text, count = _REFERENCE.subn(self._expand, text)
            if len(text) < MAX_TEXT:
                words += filter(None, text.split(";"))
        return words

    def _expand(self, reference: re.Match[str]) -> str:
        values = [UNSET] if reference[1] else self.variables.get(reference[2], [UNSET])
        return ";".join(values).replace("${", UNSET)

    def _holds(self, words: list[str]) -> bool:
        """Conditions without parentheses; a comparison that is not understood is false."""
        words = [word for word in words if word not in "()"]
        for joint, combine in (("OR", any), ("AND", all)):
            if joint in words:
                parts = " ".join(words).split(f" {joint} ")
                if len(parts) > 1:
                    return combine(self._holds(part.split()) for part in parts)
        match words:
            case ["NOT", *rest] if len(rest) < MAX_DEPTH:
                return not self._holds(rest)
            case ["DEFINED", name]:
                return name in self.variables
            case [left, "STREQUAL" | "MATCHES", right]:
                return self.variables.get(left, [left]) == [right]
            case [word]:
                known = (
                    ["1"]
                    if re.fullmatch("1|ON|TRUE|YES|CUDA.*_FOUND|.*CUDA_COMPILER", word)
                    else []
                )
                return not _FALSE.fullmatch(";".join(self.variables.get(word, known)))
        return False


def _branches_of(head: Command, rest: Iterator[Command]) -> list[tuple[Command, list[Command]]]:
    """Takes a block's commands, up to its end, off `rest`."""
    branches: list[tuple[Command, list[Command]]] = [(head, [])]
    depth = 0
    for command in rest:
        depth += (command.name in _BLOCKS) - (command.name in [f"end{x}" for x in _BLOCKS])
        if depth < 0:
            break
        if depth == 0 and command.name in ("elseif", "else"):
            branches.append((command, []))
        else:
            branches[-1][1].append(command)
    return branches
