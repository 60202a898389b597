"""What a rule may know about the translation unit that it looks at."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.core.span import Span
from migrator.cpp.lex.source import Directive, Source
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.tree import Tree
from migrator.cpp.surface import Surface, offered
from migrator.cpp.typed.lexical import Macro, Piece, macro_at
from migrator.cpp.typed.node import FUNCTIONS, Node

if TYPE_CHECKING:
    from migrator.cpp.typed.call import Call

_PREPROCESSING = frozenset(
    {"PREPROCESSING_DIRECTIVE", "MACRO_DEFINITION", "MACRO_INSTANTIATION", "INCLUSION_DIRECTIVE"}
)
_NUMBERS = re.compile(r"\b(\d+\w*|true|false)\b")
_COPIES_FOR_NUMBERS = 4


@dataclass
class Coverage:
    """What the parses of one source, under all their macro settings, have typed so far."""

    typed: set[tuple[str, int]] = field(default_factory=set)  # the tokens of resolved names
    own: set[tuple[str, int]] = field(default_factory=set)  # those that name the project's own
    tensors: set[str] = field(default_factory=set)  # the names of tensor variables
    inactive: list[Span] = field(default_factory=list)  # skipped by every parse
    broken: list[Span] = field(default_factory=list)  # parsed, but with errors


class Unit:
    def __init__(self, job: Job, tree: Tree, coverage: Coverage) -> None:
        self.path = job.path
        self.language = job.language  # "c++", "cuda" or "objective-c++"
        self.target = job.target
        self.module = job.module  # the extension's Python module, or "" if the build does not tell
        self.ops = job.ops  # "namespace::name" of each forward op that the source registers
        self.bindings = job.bindings  # what the pybind11 module becomes: "ops" or "pybind"
        self.shaders = job.shaders  # the project's .metal files, for an Objective-C++ source
        self.fast_calls = job.fast_calls  # set by --fast-calls
        self.flags = job.flags  # the -I, -D and -U flags of the parse
        self.torch_include = Path(job.torch_include)
        self.tree, self.coverage = tree, coverage
        self.files = job.editable  # the source and the project's headers that it reaches
        self.functions: list[Node] = []  # top-level nodes, then the templates' instantiations
        self._walked: tuple[list[Node], list[Node]] = [], []  # those nodes, and all below them
        self._calls: dict[str, list[Call]] = defaultdict(list)

    @property
    def surface(self) -> Surface:
        """What the target release offers."""
        return offered(self.target)

    def source(self, path: str) -> Source:
        return self.tree.source(path)

    def text(self, span: Span) -> str:
        return self.tree.texts[span.path][span.start : span.end]

    def piece(self, span: Span) -> Piece:
        source = self.source(span.path)
        run, first = source.locate(span.start)
        return Piece.of(span.path, source, run, first, run.index_at(span.end - 1))

    @cached_property
    def _top_level(self) -> list[Node]:
        return [
            Node(self.tree, cursor) for cursor in self.tree.bare_children(self.tree.unit.cursor)
        ]

    @cached_property
    def roots(self) -> list[Node]:
        """The top-level declarations of the project's files, and the templates' instantiations."""
        nodes = (node for node in self._top_level if node.kind not in _PREPROCESSING)
        roots = list(without_needless_copies(node for node in nodes if node.file in self.files))
        # A function that is reached through a call then shares its body with the one walked here.
        self.tree.functions.update((node, node) for node in _free_functions(roots))
        return roots

    @cached_property
    def macro_uses(self) -> list[Node]:
        """Each macro that the project's files expand or test, outside the bodies of macros."""
        nodes = (node for node in self._top_level if node.kind == "MACRO_INSTANTIATION")
        return [node for node in nodes if node.file in self.files]

    def walk(self) -> Iterator[Node]:
        """Every node, those of the templates' instantiations included."""
        if self._walked[0] != self.functions:
            nodes = [node for root in dict.fromkeys(self.functions) for node in root.walk()]
            self._walked = list(self.functions), nodes
        return iter(self._walked[1])

    def add_call(self, call: Call, anchor: Span) -> None:
        self._calls[anchor.path].append(call)

    def calls_in(self, span: Span) -> list[Call]:
        """The calls whose name stands in the range, once per expansion or instantiation."""
        return [call for call in self._calls[span.path] if call.anchor and span.covers(call.anchor)]

    def macros_in(self, span: Span, *names: str) -> list[Macro]:
        source = self.source(span.path)
        run, first = source.locate(span.start)
        found = range(max(first, 0), run.index_at(span.end - 1) + 1)
        return [macro_at(span.path, source, run, at) for at in found if run.text(at) in names]

    def macros_of(self, path: str, name: str) -> list[Macro]:
        """Each place where the file spells the name, in its code or in a `#define`."""
        source = self.source(path)
        runs = source.runs if name in source.names else []
        found = ((run, at) for run in runs for at in range(len(run)) if run.text(at) == name)
        return [macro_at(path, source, run, at) for run, at in found]

    @cached_property
    def defines(self) -> dict[str, Directive]:
        """The project's own macros, less the fallbacks that ATen's own definition switched off."""
        tested = {
            x for x in self.legacy_conditions.values() if x.startswith(("AT_", "C10_", "TORCH_"))
        }
        return {
            macro.macro: macro
            for path in self.tree.texts
            for macro in self.source(path).macros
            if macro.macro not in tested or self.is_active(Span(path, macro.start, macro.start))
        }

    @cached_property
    def tested_macros(self) -> dict[Span, str]:
        """Each name that an `#if` tests, with the file that defines it there, or ""."""
        return {
            Span(path, token.start, token.end): self.tree.macro_home(path, token.start)
            for path in sorted(self.tree.included().intersection(self.files))
            for directive in self.source(path).conditions
            for token in directive.run.tokens
            if token.kind == "name"
        }

    @cached_property
    def legacy_conditions(self) -> dict[Span, str]:
        """The names of the tested macros that ATen defines and the stable headers do not."""
        places = (place for place, home in self.tested_macros.items() if self.tree.is_legacy(home))
        return {x: self.text(x) for x in places if not self.surface.has(self.text(x))}

    @cached_property
    def skipped(self) -> list[Span]:
        read = self.tree.included()
        found = [Span(p, 0, len(self.tree.texts[p])) for p in self.files if p not in read]
        return found + [
            Span(path, *skipped)
            for path in self.files
            if path in read and self.source(path).conditions
            for skipped in self.tree.skipped(path)
        ]

    def is_active(self, span: Span) -> bool:
        """Whether this parse saw the range, or an `#if` left it out."""
        return not any(skipped.covers(span) for skipped in self.skipped)


def _free_functions(nodes: Iterable[Node]) -> Iterator[Node]:
    for node in nodes:
        if node.kind in ("NAMESPACE", "LINKAGE_SPEC"):
            yield from _free_functions(node.children)
        elif node.kind == "FUNCTION_DECL":
            yield node


def is_instantiation(node: Node) -> bool:
    """An explicit specialisation is none: its name is not in the same place as the template's."""
    pattern = node.cursor.specialized_template if node.kind in FUNCTIONS else None
    written = pattern and (pattern.get_definition() or pattern)
    return written is not None and written.location == node.cursor.location


def without_needless_copies(nodes: Iterable[Node]) -> Iterator[Node]:
    """Kernels are instantiated by the thousand, mostly for numbers, which change no type.

    Legacy code that only a skipped copy would have shown is still caught by the re-check.
    """
    copies: dict[Span | None, list[str]] = defaultdict(list)
    for node in nodes:
        if is_instantiation(node):
            owner = node.owner.cursor.displayname if node.owner else ""
            types = _NUMBERS.sub("", f"{owner} {node.cursor.displayname}")
            seen = copies[node.anchor]
            if len(seen) >= _COPIES_FOR_NUMBERS and types in seen:
                continue
            seen.append(types)
        yield node


def function_key(function: Node) -> str:
    """Names a function across translation units, for `Port.ops_reaching`."""
    is_external = function.cursor.linkage.name == "EXTERNAL"
    return function.qualified if is_external else f"{function.qualified}@{function.file}"
