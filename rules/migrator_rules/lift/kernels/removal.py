"""Takes out of the C++ what has moved to Python, and what only that code needed."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from migrator.api import Registration, Run, Span, lex
from migrator.api.python import code
from migrator_rules.lift.determinism.outline import enclosing_bodies
from migrator_rules.lift.program import Program

_EMPTY_PARTS = re.compile(
    r"(?m)^[ \t]*(?:TORCH_LIBRARY_(?:IMPL|FRAGMENT)\([^()]*\)\s*\{\s*\};?"
    r"|namespace(?: [\w:]+)?\s*\{\s*\}(?:[ \t]*//[^\n]*)?"
    r"|(?:static )?(?:const )?(?:auto \w+\s*=\s*\w+::RegisterOperators\(\)"
    r"|\w+::RegisterOperators \w+)\s*;)"
)
USING = re.compile(r"(?m)^[ \t]*using (?:(\w+) = )?(?:torch::autograd|at::autocast)::(\w+);")
_USING_NAMESPACE = re.compile(r"(?m)^[ \t]*using namespace torch::autograd;")
_ONLY_OPERATORS = re.compile(r"#include <ATen/core/op_registration/op_registration.h>")
_AUTOGRAD_NAMES = {"Variable", "variable_list", "tensor_list", "AutogradContext", "Function"}


class Removal:
    """Collects edits of the text as it was before the run."""

    def __init__(self, program: Program) -> None:
        self._program, self._project = program, program.port.project
        self.edits: dict[Span, str] = {}
        self.appended: dict[str, list[str]] = defaultdict(list)
        self.kept: list[Span] = []  # removed where it stood, but written anew
        self.public: list[code.Routine] = []  # removed, although a header declared them
        self._references: dict[str, set[Span]] = defaultdict(set)
        for analysis in program.port.analyses.values():
            for _, where, callee in analysis.links.references:
                self._references[callee].add(where)

    def _run(self, path: str) -> Run:
        return lex(self._project.text(path)).code

    def is_removed(self, place: Span) -> bool:
        return any(span.covers(place) for span in self.edits)

    def call(self, registration: Registration, replacement: str = "") -> None:
        """Remove `m.impl(...);` or one link of a chain. A replacement is a statement on `{m}`."""
        path, run = registration.path, self._run(registration.path)
        opener = run.index_at(registration.start)
        last = run.partner[opener]
        if run.text(opener - 2) not in (".", "->"):  # a constructor's arguments
            is_named = run.text(opener - 1) != "RegisterOperators"
            self.edits[Span(path, registration.start, registration.end)] = "" if is_named else "()"
            return
        first = opener - 3
        while run.text(first) == ")":
            first = run.partner[first] - 3
        is_statement = run.is_name(first) and run.text(first - 1) in (";", "{", "}")
        lead = f"{replacement.format(m=run.text(first))};" if replacement else ""
        if is_statement and first == opener - 3 and run.text(last + 1) == ";":
            self.edits[Span(path, run.tokens[first].start, run.tokens[last + 1].end)] = lead
            return
        self.edits[Span(path, run.tokens[opener - 3].end, registration.end)] = ""
        if lead:
            place = Span(path, run.tokens[first].start, run.tokens[first].start)
            indent = lex(self._project.text(path)).indent(place.start)
            self.edits[place] = f"{self.edits.get(place, '')}{lead}\n{indent}"

    def kernel_argument(self, registration: Registration) -> None:
        """Leave `m.def(schema)` of `m.def(schema, kernel)`."""
        run = self._run(registration.path)
        schema, kernel, *_ = run.split(run.index_at(registration.start))
        span = Span(registration.path, run.tokens[schema[1]].end, run.tokens[kernel[1]].end)
        self.edits[span] = ""

    def definition(self, span: Span) -> None:
        """With its template head, a class's `;`, and the comment above, which has moved too."""
        source = lex(self._project.text(span.path))
        run = source.code
        first, last = run.index_at(span.start), run.index_at(span.end - 1)
        while first and run.text(first - 1) not in (";", "{", "}"):
            if any(
                run.tokens[first - 1].end <= x.start < run.tokens[first].start
                for x in source.directives
            ):
                break
            if run.text(first - 1) == ")" and not run.text(run.partner[first - 1] - 1).startswith(
                "__"
            ):
                break
            first = min(run.partner.get(first - 1, first - 1), first - 1)
        start = run.tokens[first].start
        for comment in reversed([x for x in source.comments if x.end <= start]):
            is_alone = not source.text[source.line_start(comment.start) : comment.start].strip()
            if not (is_alone and re.fullmatch(r"\n[ \t]*", source.text[comment.end : start])):
                break
            start = comment.start
        end = run.tokens[last + (run.text(last + 1) == ";")].end
        self.edits[Span(span.path, start, end)] = ""

    def unused(self, routines: Iterable[code.Routine]) -> None:
        """Remove each of the functions that nothing else uses any more, with its prototypes."""
        pending = {x.span: x for x in routines if x.qualified and not self.is_removed(x.span)}
        while free := [x for x in pending.values() if not self.remaining_uses(x)]:
            for routine in free:
                self.definition(pending.pop(routine.span).span)
                for prototype in self._prototypes(routine):
                    self.definition(prototype)
                    self.public += [routine] * (prototype.path != routine.span.path)

    def remaining_uses(self, routine: code.Routine) -> list[Span]:
        """A file that was not analysed uses the function if it spells the name."""
        analysed = {x for path in self._program.port.analyses for x in self._project.closure(path)}
        prototypes = list(self._prototypes(routine))
        uses = sorted(self._references[routine.key])
        for path, index in self._mentions(routine):
            token = self._run(path).tokens[index]
            uses += [Span(path, token.start, token.end)] * (path not in analysed)
        own = [routine.span, *prototypes]
        left = (x for x in uses if not self.is_removed(x) or any(y.covers(x) for y in self.kept))
        return [x for x in left if not any(y.covers(x) for y in own)]

    def add_after(self, definition: Span, texts: Iterable[str]) -> None:
        """Write new definitions after an old one, which may be removed."""
        text = self._project.text(definition.path)
        end = definition.end + (text[definition.end : definition.end + 1] == ";")
        place = Span(definition.path, *[lex(text).line_end(end)] * 2)
        for new in (f"\n{x}\n" for x in texts):
            if new not in self.edits.setdefault(place, ""):
                self.edits[place] += new

    def _mentions(self, routine: code.Routine) -> Iterator[tuple[str, int]]:
        is_private = "@" in routine.key and routine.span.path in self._project.sources
        for path in [routine.span.path] if is_private else self._project.code:
            if routine.name in self._project.text(path):
                tokens = self._run(path).tokens
                yield from ((path, at) for at, x in enumerate(tokens) if x.text == routine.name)

    def _prototypes(self, routine: code.Routine) -> Iterator[Span]:
        if any(x.name == routine.name and x.span != routine.span for x in self._program.routines):
            return  # Tokens cannot tell which of the two a prototype declares.
        for path, index in self._mentions(routine):
            run = self._run(path)
            close = run.partner.get(index + 1, -1) if run.text(index + 1) == "(" else -1
            last = close + (run.text(close + 1) == "noexcept")
            has_type = run.is_name(index - 1) or run.text(index - 1) in (">", ">>", "&", "*")
            if close > 0 and has_type and run.text(last + 1) == ";":
                if not enclosing_bodies(run, index) and len(run.split(index + 1)) == len(
                    routine.parameters
                ):
                    yield Span(path, run.tokens[index].start, run.tokens[last].end)

    def texts(self) -> Iterator[tuple[str, str]]:
        """The new text of each edited file."""
        for path in sorted({span.path for span in self.edits} | set(self.appended)):
            text = self._project.text(path)
            spans = [x for x in self.edits if x.path == path]
            outer = [
                x
                for x in spans
                if x.start == x.end or not any(y != x and y.covers(x) for y in spans)
            ]
            for span in sorted(outer, reverse=True):
                text = _spliced(text, span.start, span.end, self.edits[span])
            text = _without_leftovers(text, self._project.text(path), path in self._project.sources)
            blocks = self.appended.get(path)
            if blocks and "<torch/library.h>" not in text:
                text = _ONLY_OPERATORS.sub(r"\g<0>\n#include <torch/library.h>", text, count=1)
            yield path, "\n\n".join([text.rstrip("\n"), *blocks]) + "\n" if blocks else text


def _spliced(text: str, start: int, end: int, new: str) -> str:
    """Lines that a removal leaves blank go too, and so does one of two blank lines around them."""
    before, after = text[:start], text[end:]
    rest = re.match(r"[ \t]*(//[^\n]*)?(\n|\Z)", after)
    if new or not rest or before[before.rfind("\n") + 1 :].strip():
        return before + new + after
    before, after = before[: before.rfind("\n") + 1], after[rest.end() :]
    if before.endswith(("\n\n", "{\n")) or not before:
        after = (
            after
            if before.endswith("{\n") and "namespace" in before[-200:].split("\n")[-2]
            else after.lstrip("\n")
        )
    return before + after if after else before.rstrip("\n") + "\n"


def _without_leftovers(text: str, original: str, is_source: bool) -> str:
    """Remove the blocks that are now empty, and the using-declarations that nothing uses."""
    while found := next((x for x in _EMPTY_PARTS.finditer(text) if x[0] not in original), None):
        text = _spliced(text, found.start(), found.end(), "")
    for found in reversed(list(re.finditer(r"(?m)(?<=[;{]\n)[ \t]*m;$", text))):
        text = _spliced(text, found.start(), found.end(), "")
    if not is_source:
        return text
    for found in reversed(list(USING.finditer(text))):
        others = lex(text[: found.start()] + text[found.end() :]).names
        if (found[1] or found[2]) not in others:
            text = _spliced(text, found.start(), found.end(), "")
    if (found := _USING_NAMESPACE.search(text)) and not _AUTOGRAD_NAMES & lex(text).names:
        text = _spliced(text, found.start(), found.end(), "")
    return text


def has_code(text: str) -> bool:
    """False if only directives, comments and using-declarations are left."""
    words = " ".join(token.text for token in lex(text).code.tokens)
    return bool(re.sub(r"using [^;]*;|namespace [\w :]*\{|\}", "", words).strip())
