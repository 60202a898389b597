"""Collects Python definitions and registrations, and writes them as a module or adds to one."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

from migrator.api import as_bytes, readable
from migrator.api.python import DEFAULT_WIDTH, helpers, syntax

HEADING = '"""Kernels of this project\'s ops that are written in Python."""'
_STANDARD_MODULES = ("ctypes", "math", "warnings")


@dataclass
class Definitions:
    """Top-level Python definitions, each with a name of its own."""

    existing: str = ""  # the text that they will follow
    width: int = DEFAULT_WIDTH
    texts: dict[str, str] = field(default_factory=dict)

    def define(self, wanted: str, build: Callable[[str], list[str]]) -> str:
        """Add what `build` makes of a free name, and return the name. An equal one is reused."""
        for number in count(1):
            name = wanted if number == 1 else f"{wanted}_{number}"
            text = "\n".join(build(name))
            if self.texts.get(name) == text or f"\n{text}\n\n" in f"{self.existing}\n":
                break
            defined = rf"(?m)^(def |class )?{name}\b ?[(=:]"
            if name not in self.texts and not re.search(defined, self.existing):
                self.texts[name] = text
                break
        return name

    def helper(self, name: str) -> str:
        return self.define(name, lambda free: [helpers.definition(name).replace(name, free, 1)])

    def statement(self, template: str, *values: str) -> list[str]:
        """A call as lines. The values are Python, for A, B, C and so on in the template."""
        call = syntax.filled(template, *(ast.Name(value) for value in values))
        return syntax.laid_out("", call, "", self.width - len(syntax.INDENT))


@dataclass
class Module(Definitions):
    sections: list[str] = field(default_factory=list)  # finished definitions and registrations
    _written: set[str] = field(default_factory=set)

    @classmethod
    def continuing(cls, text: str | None, width: int) -> Module:
        return cls(readable(text or ""), width)

    def library(self, namespace: str) -> str:
        """The name of the `torch.library.Library` for that namespace."""
        line = f'{{}} = torch.library.Library("{namespace}", "FRAGMENT")'
        return self.define("_library", lambda name: [line.format(name)])

    def register(self, lines: list[str], *, only_with: str = "") -> None:
        """`only_with` names an op without which the lines would fail, if it may be missing."""
        if only_with:
            namespace, _, name = only_with.partition("::")
            lines = [f'if hasattr(torch.ops.{namespace}, "{name}"):', *syntax.indented(lines)]
        fresh = [name for name in self.texts if name not in self._written]
        fresh.sort(key=lambda name: not name.startswith("_library"))
        self._written.update(fresh)
        self.sections += [*(self.texts[name] for name in fresh), "\n".join(lines)]

    def text(self) -> str:
        """In the workspace's form."""
        body = "\n\n\n".join(filter(None, self.sections))
        head = self.existing.rstrip("\n") or f"{HEADING}\n\nimport torch"
        for module in reversed(_STANDARD_MODULES):
            is_used = re.search(rf"(?<![\w.]){module}\.\w", body)
            if is_used and not re.search(rf"(?m)^import {module}$", head):
                first = re.search(r"(?m)^import (\w+)", head)
                at, gap = (first.start(), first[1] == "torch") if first else (len(head), False)
                head = f"{head[:at]}import {module}\n" + "\n" * gap + head[at:]
        is_first_line = not self.existing and body.startswith("_library")
        return as_bytes(head + ("\n\n" if is_first_line else "\n\n\n") + body + "\n")
