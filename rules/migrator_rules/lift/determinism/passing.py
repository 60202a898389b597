"""Passes a value from the ops' kernels down to the C++ functions that read it.

It works on the rewritten text, so that it also passes through the adapters that other rules wrote.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from migrator.api import MigrateError, Port, Registration, Run, Source, lex
from migrator_rules.lift.determinism.outline import (
    Body,
    call_opener,
    enclosing_bodies,
    parameters,
    words,
)
from migrator_rules.lift.determinism.schemas import registered_now

Scope = tuple[str, ...]  # the files in which a function's name means that function
Splice = tuple[int, int, str]


class Passing:
    """Nothing is edited before `save`, and a step that cannot be taken raises MigrateError."""

    def __init__(self, port: Port, name: str) -> None:
        self.port, self.name = port, name
        self.ops: set[str] = set()
        self.splices: dict[str, set[Splice]] = defaultdict(set)
        self._registrations = registered_now(port)
        self._done: set[tuple[str, Scope]] = set()

    def source(self, path: str) -> Source:
        return lex(self.port.workspace.read(path))

    def supply(self, path: str, offset: int) -> None:
        """Makes the value available at that place, as a parameter of the function there."""
        source = self.source(path)
        run, index = source.code, source.code.index_at(offset)
        bodies = enclosing_bodies(run, index)
        if kernel := self._registration_at(path, offset):
            bodies = [x for x in bodies if run.tokens[x.brace].start > kernel.start]
            self._extend_op(kernel.op)
        if source.directive_at(offset) or not bodies:
            raise MigrateError(f"{self._place(path, offset)} is not in the body of a function")
        self._capture(path, run, bodies[1:])
        if kernel:
            self._declare(path, run, bodies[0].parameters)
        elif not bodies[0].name:
            raise MigrateError(f"{self._place(path, offset)} is in a lambda of no function")
        else:
            self._extend_named(bodies[0].name, self._scope(path, bodies[0].name))

    def save(self) -> None:
        for path, splices in self.splices.items():
            text = self.port.workspace.read(path)
            for start, end, new in sorted(splices, reverse=True):
                text = text[:start] + new + text[end:]
            self.port.workspace.write(path, text)

    def _capture(self, path: str, run: Run, lambdas: list[Body]) -> None:
        for body in lambdas:
            opener = run.partner[body.parameters - 1]
            if not any(words(run, x) in (["&"], ["="]) for x in run.split(opener)):
                self._append(path, run, opener, self.name)

    def _extend_named(self, name: str, scope: Scope) -> None:
        if (name, scope) in self._done:
            return
        self._done.add((name, scope))
        for path, source, index in self._mentions(name, scope):
            run, offset = source.code, source.code.tokens[index].start
            opener = call_opener(run, index)
            if run.text(index - 1) in (".", "->"):
                raise MigrateError(f"{name} is called as a method at {self._place(path, offset)}")
            if (
                opener
                and not enclosing_bodies(run, index)
                and "=" not in _statement_head(run, index)
            ):
                self._declare(path, run, opener)
            elif opener:
                self._append(path, run, opener, self.name)
                self.supply(path, offset)
            elif kernel := self._registration_at(path, offset):
                self._extend_op(kernel.op)
            else:
                raise MigrateError(f"the address of {name} is taken at {self._place(path, offset)}")

    def _extend_op(self, op: str) -> None:
        """Every kernel of an op takes the same arguments, whether it reads the value or not."""
        if op in self.ops:
            return
        self.ops.add(op)
        for kernel in self._registrations:
            if kernel.op == op and kernel.has_kernel:
                if not kernel.stable:
                    raise MigrateError(f"{op} has a kernel in {kernel.path}, which stays legacy")
                self._extend_kernel(kernel)

    def _extend_kernel(self, kernel: Registration) -> None:
        run = self.source(kernel.path).code
        first, last = run.split(run.index_at(kernel.start))[-1]
        braces = [at for at in range(first, last) if run.text(at) == "{"]
        if braces:
            self.supply(kernel.path, run.tokens[braces[0] + 1].start)
            return
        addresses = [at for at in range(first, last) if run.text(at) == "&" and run.is_name(at + 1)]
        if addresses:
            last = addresses[-1] + 1
            while run.text(last + 1) == "::":
                last += 2
        while run.text(last) == ")":
            last -= 1
        name = run.text(
            (run.opening_angle(last) or last + 1) - 1 if ">" in run.text(last) else last
        )
        self._extend_named(name, self._scope(kernel.path, name))

    def _scope(self, path: str, name: str) -> Scope:
        """The file alone if the function is private to it, or else each file that can name it."""
        keys = {
            callee
            for analysis in self.port.analyses.values()
            for _, _, callee in analysis.links.references
            if callee.partition("@")[0].rpartition("::")[2] == name
        }
        in_header = path not in self.port.project.sources
        if not in_header and (not keys or any(key.endswith(f"@{path}") for key in keys)):
            return (path,)
        private = {key.partition("@")[2] for key in keys} - {path}
        if len({key for key in keys if "@" not in key}) > 1:
            raise MigrateError(f"several namespaces have a function named {name}")
        project = self.port.project
        named = (x for x in project.code if name in project.text(x) and not project.is_outside(x))
        return tuple(x for x in named if x not in private or x not in project.sources)

    def _mentions(self, name: str, scope: Scope) -> Iterator[tuple[str, Source, int]]:
        for path in scope:
            source = self.source(path)
            if any(token.text == name for macro in source.macros for token in macro.run.tokens):
                raise MigrateError(f"a macro in {path} names {name}")
            run = source.code
            for index, token in enumerate(run.tokens):
                foreign = run.text(run.name_start(index)) in ("std", "torch", "stable_compat")
                if token.text == name and not foreign:
                    if path in self.port.project.legacy_sources and path not in self.port.sources:
                        raise MigrateError(f"{path}, which stays legacy, names {name}")
                    yield path, source, index

    def _declare(self, path: str, run: Run, opener: int) -> None:
        listed = run.split(opener)
        if listed != parameters(run, opener) and words(run, listed[0]) != ["void"]:
            place = self._place(path, run.tokens[opener].start)
            raise MigrateError(f"the function at {place} has default arguments")
        self._append(path, run, opener, f"bool {self.name}")

    def _append(self, path: str, run: Run, opener: int, item: str) -> None:
        """Adds to a list in brackets, on a line of its own if the last item has one."""
        listed, source = run.split(opener), self.source(path)
        close = run.tokens[run.partner[opener]].start
        if not listed or words(run, listed[0]) == ["void"]:
            self.splices[path].add(
                (run.tokens[listed[0][0]].start if listed else close, close, item)
            )
            return
        start, end = run.tokens[listed[-1][0]].start, run.tokens[listed[-1][1]].end
        lead = source.text[source.line_start(start) : start]
        self.splices[path].add((end, end, f", {item}" if lead.strip() else f",\n{lead}{item}"))

    def _registration_at(self, path: str, offset: int) -> Registration | None:
        found = (x for x in self._registrations if x.path == path and x.start <= offset < x.end)
        return next(found, None)

    def _place(self, path: str, offset: int) -> str:
        text = self.port.workspace.read(path)
        line = text[text.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
        return f"`{line.strip()}` in {path}"


def _statement_head(run: Run, index: int) -> list[str]:
    """The tokens before `index` in its declaration, less any template parameters."""
    first = index
    while first and run.text(first - 1) not in (";", "{", "}", ">"):
        first -= 1
    return words(run, (first, index - 1))
