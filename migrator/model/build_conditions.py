"""Finds under which conditions the build scripts name a source or a macro."""

from __future__ import annotations

import ast
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from migrator.build.info import SOURCE_SUFFIXES
from migrator.build.scripts.old_torch import needs_old_torch
from migrator.core.workspace import readable

if TYPE_CHECKING:
    from migrator.model.project import Project

_CMAKE_FLOW = re.compile(r"\s*(if|elseif|else|endif)\s*\((.*?)\)?\s*$", re.IGNORECASE)
_SHOWN_TEST = 110  # characters


class BuildBranch(NamedTuple):
    """One branch of an `if` in a build script."""

    script: str
    line: int
    test: str

    def __str__(self) -> str:
        test = self.test if len(self.test) <= _SHOWN_TEST else f"... {self.test[-_SHOWN_TEST:]}"
        return f"{self.script}:{self.line} (`{test}`)"


class Mention(NamedTuple):
    text: str  # a string of the script, or the known parts of a path that it puts together
    branches: tuple[BuildBranch, ...]  # from the outermost
    is_builder: bool = False  # `text` is a module that an `Extension` class is imported from


class BuildConditions:
    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def mentions(self) -> list[Mention]:
        found: list[Mention] = []
        for script in self._project.build.scripts:
            text = readable(self._project.text(script))
            found += _in_python(script, text) if script.endswith(".py") else _in_cmake(script, text)
        return found

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], Mention]]:
        named = (mention for mention in self.mentions if mention.text.endswith(SOURCE_SUFFIXES))
        return [(_path_pattern(mention.text), mention) for mention in named]

    def of_source(self, path: str) -> list[Mention]:
        return [mention for pattern, mention in self._patterns if pattern.search(path)]

    def old_torch_branch(self, path: str) -> BuildBranch | None:
        """The branch for a torch without the stable ABI, if no other build compiles the source."""
        found = [
            next((branch for branch in mention.branches if needs_old_torch(branch.test)), None)
            for mention in self.of_source(path)
        ]
        is_built = not all(found) or self._project.build.builders_of(path)
        return found[0] if found and not is_built else None

    def of_macro(self, name: str) -> list[Mention]:
        pattern = re.compile(rf"(?:^|[-/]D|\s){name}\b")
        return [x for x in self.mentions if name in x.text and pattern.search(x.text)]


def _path_pattern(glob: str) -> re.Pattern[str]:
    """It matches the end of a path, since the folder in front may be a variable."""
    parts = [part for part in posixpath.normpath(glob).split("/") if part not in ("", ".", "..")]
    pattern = re.escape("/".join(parts)).replace(r"\*\*/", "(?:.+/)?").replace(r"\*", "[^/]*")
    return re.compile(rf"(?:^|/){pattern}$")


def _in_python(script: str, text: str) -> Iterator[Mention]:
    try:
        pending: list[tuple[ast.AST, tuple[BuildBranch, ...]]] = [(ast.parse(text), ())]
    except (SyntaxError, ValueError):
        return
    while pending:
        node, branches = pending.pop()
        if isinstance(node, ast.If | ast.IfExp):
            test = ast.unparse(node.test)
            is_chain = isinstance(node, ast.If) and [type(x) for x in node.orelse] == [ast.If]
            taken = (*branches, BuildBranch(script, node.test.lineno, test))
            other = (*branches, BuildBranch(script, node.test.lineno, f"not ({test})"))
            for part, inside in (
                (node.body, taken),
                (node.orelse, branches if is_chain else other),
            ):
                pending += [
                    (child, inside) for child in (part if isinstance(part, list) else [part])
                ]
        elif isinstance(node, ast.ImportFrom):
            if node.module and any(alias.name.endswith("Extension") for alias in node.names):
                yield Mention(node.module.partition(".")[0], branches, is_builder=True)
        elif (path := _path_text(node)).endswith(SOURCE_SUFFIXES) or isinstance(node, ast.Constant):
            yield Mention(path, branches)
        else:
            pending += [(child, branches) for child in ast.iter_child_nodes(node)]


def _path_text(node: ast.AST) -> str:
    """The known parts of a string or a path that the expression puts together."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(map(_path_text, parts))
        case ast.BinOp(left=left, op=ast.Div(), right=right):
            return f"{_path_text(left)}/{_path_text(right)}"
        case ast.Call(func=ast.Attribute(attr="join"), args=parts):
            return "/".join(map(_path_text, parts))
        case ast.Call(func=ast.Attribute(attr="glob" | "rglob" as how, value=folder), args=[glob]):
            return f"{_path_text(folder)}/{'**/' * (how == 'rglob')}{_path_text(glob)}"
    return ""


def _in_cmake(script: str, text: str) -> Iterator[Mention]:
    branches: list[BuildBranch] = []
    for number, line in enumerate(re.sub(r"#.*", "", text).split("\n"), 1):
        if flow := _CMAKE_FLOW.match(line):
            command = flow[1].lower()
            closed = branches.pop().test if command != "if" and branches else ""
            if command != "endif":
                test = f"NOT ({closed})" if command == "else" else flow[2]
                branches.append(BuildBranch(script, number, test))
        else:
            words = re.findall(r'[^\s()";]+', re.sub(r"\$\{\w+\}", "", line))
            yield from (Mention(word, tuple(branches)) for word in words)
