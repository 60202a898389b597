"""Applies edits inside-out: each hole is filled with its range's own rewritten text."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from migrator.core.finding import Edit, Finding
from migrator.core.outcome import Level
from migrator.core.span import DEREFERENCED, HOLE, TEXT, Span
from migrator.cpp.lex.source import Source, lex
from migrator.cpp.lex.tokens import Token, code_tokens, tokenize
from migrator.engine.compose.parentheses import UNKNOWN, fit

# Of brackets, and of rewrites in one another. Compilers stop at 256, and a rewrite adds a call.
MAX_NESTING = 200
_ADVICE = "Split the macro or template, or port this line by hand."
_ARGUMENT_NAME = re.compile(r"/\*\s*\w+\s*=\s*\*/")


@dataclass
class Composition:
    texts: dict[str, str] = field(default_factory=dict)
    live: list[Finding] = field(default_factory=list)  # less those in text that a fix replaced


@dataclass(eq=False)
class _Placed:
    edit: Edit
    findings: list[Finding]
    holes: list[Span]
    applied: bool = False

    @property
    def span(self) -> Span:
        return self.edit.span

    @property
    def wraps(self) -> bool:
        return self.span in self.holes


def compose(findings: Iterable[Finding], read: Callable[[str], str]) -> Composition:
    return _Composer(list(findings), read).run()


def _holes(text: str) -> list[Span]:
    return [Span(found[5], int(found[3]), int(found[4])) for found in HOLE.finditer(text)]


class _Composer:
    def __init__(self, findings: list[Finding], read: Callable[[str], str]) -> None:
        self._findings, self._read = findings, read
        self._conflicts: list[Finding] = []
        self._edits: dict[str, list[_Placed]] = defaultdict(list)
        self._kept: dict[str, list[Span]] = defaultdict(list)
        self._open: list[_Placed] = []
        self._place()
        self._starts = {p: [e.span.start for e in edits] for p, edits in self._edits.items()}

    def run(self) -> Composition:
        result = Composition()
        for path in list(self._edits):
            whole = self._render(Span(path, 0, len(self._read(path))), None)
            result.texts[path] = _drop_emptied_lines(whole)
        placed = (edit for edits in self._edits.values() for edit in edits)
        applied = {id(finding) for edit in placed if edit.applied for finding in edit.findings}
        result.live = [
            finding
            for finding in (*self._findings, *self._conflicts)
            if (id(finding) in applied if finding.edits else not self._is_moot(finding))
        ]
        return result

    def _is_moot(self, finding: Finding) -> bool:
        span = finding.span
        if finding.fallback:  # it is about the name, which a rule for names may have replaced
            span = span._replace(end=min(span.start + 1, span.end))
        for placed in self._edits.get(span.path, ()):
            if placed.applied and placed.span.covers(span) and placed.span.start < placed.span.end:
                ours = any(own.rule == finding.rule for own in placed.findings)
                inside = finding.fallback or (not ours and placed.span != span)
                if inside and not any(hole.covers(span) for hole in placed.holes):
                    return not any(kept.covers(span) for kept in self._kept[span.path])
        return False

    def _place(self) -> None:
        merged: dict[Edit, _Placed] = {}
        for finding in self._findings:
            for edit in finding.edits:
                merged.setdefault(edit, _Placed(edit, [], _holes(edit.text)))
                merged[edit].findings.append(finding)
        rivals: dict[tuple[Span, object], list[_Placed]] = defaultdict(list)
        for placed in merged.values():
            stacks = placed.wraps or placed.span.start == placed.span.end
            rivals[placed.span, placed.findings[0].rule if stacks else None].append(placed)
        for group in rivals.values():
            ranks = [max(finding.preference for finding in edit.findings) for edit in group]
            best = [each for each, rank in zip(group, ranks, strict=True) if rank == max(ranks)]
            span = best[0].span
            if len(best) > 1 and span.start < span.end:
                self._conflict(best[0], best[1])
            else:
                self._edits[span.path] += best
        for edits in self._edits.values():
            edits.sort(
                key=lambda e: (e.span.start, e.span.end > e.span.start, -e.span.end, not e.wraps)
            )

    def _conflict(self, one: _Placed, other: _Placed) -> None:
        rules = " and ".join(sorted({edit.findings[0].rule for edit in (one, other)}))
        text = f"this code needs two different rewrites ({rules})"
        self._conflicts.append(Finding(Level.MANUAL, other.span, text, _ADVICE, rule="overlap"))

    def _within(self, span: Span, parent: _Placed | None) -> Iterator[_Placed]:
        edits = self._edits.get(span.path, [])
        for index in range(bisect_left(self._starts.get(span.path, []), span.start), len(edits)):
            placed = edits[index]
            start, end = placed.span.start, placed.span.end
            if start > span.end:
                return
            if parent and start == end and not parent.span.start < start < parent.span.end:
                if not span.start < start < span.end:
                    continue  # an insertion next to the parent is not part of it
            if placed not in self._open and (start < span.end or start == end):
                if end <= span.end:
                    yield placed
                elif parent and start > span.start:
                    self._conflict(parent, placed)

    def _render(self, span: Span, parent: _Placed | None) -> str:
        text, parts, position = self._read(span.path), [], span.start
        previous = None
        for placed in self._within(span, parent):
            if placed.span.start >= position:
                parts += [self._keep(span._replace(start=position, end=placed.span.start), text)]
                parts += [self._fill(placed, span if parent else None)]
                position, previous = placed.span.end, placed
            elif previous and placed.span.end > position:
                if previous.edit.text or placed.edit.text:
                    self._conflict(previous, placed)
                else:
                    placed.applied, position = True, placed.span.end
        return "".join([*parts, self._keep(span._replace(start=position), text)])

    def _keep(self, span: Span, text: str) -> str:
        self._kept[span.path].append(span)
        return text[span.start : span.end]

    def _fill(self, placed: _Placed, hole: Span | None) -> str:
        if len(self._open) == MAX_NESTING:
            return self._too_deep(placed)
        placed.applied = True
        if not placed.edit.text:
            return _REMOVED
        source, span = lex(self._read(placed.span.path)), placed.span
        newline = "\n" if span.start == span.end == source.line_start(span.start) else ""
        newline = newline or f"\n{source.indent(span.start)}"
        define = source.directive_at(span.start)
        in_define = bool(define and define.macro and span.start > define.start)
        comments = _orphans(source, placed)
        self._open.append(placed)
        template = re.sub(r"\n(?!\n)", newline, placed.edit.text)
        template = template.replace("\n", " \\\n") if in_define else template
        parts, position = [], 0
        for found in HOLE.finditer(template):
            literal = _keep_line_break(template[position : found.start()], found, source, span)
            parts += [literal, self._fill_hole(template, found, placed, comments)]
            position = found.end()
        self._open.pop()
        text = "".join([*parts, template[position:]])
        if placed.edit.expression and hole != span:
            text = fit(text, *_neighbours(source, span))
        loose = (comment for comment in comments if not _ARGUMENT_NAME.fullmatch(comment.text))
        return "".join(_comment(comment, newline, in_define) for comment in loose) + text

    def _too_deep(self, placed: _Placed) -> str:
        """Leave the range as it is, and block the whole expression."""
        text = f"this expression would nest calls beyond the limit of {MAX_NESTING}"
        advice = "Split it into several statements."
        self._conflicts.append(
            Finding(Level.MANUAL, self._open[0].span, text, advice, rule="overlap")
        )
        return self._keep(placed.span, self._read(placed.span.path))

    def _fill_hole(
        self, template: str, found: re.Match[str], placed: _Placed, comments: list[Token]
    ) -> str:
        kind, shift, span = found[1], int(found[2]), _holes(found[0])[0]
        source = lex(self._read(span.path))
        text = _shift(self._render(span, placed), shift)
        # A blank line goes with the removed statement that it parted from the rest of the hole.
        text = re.sub(f"\n(\n[ \t]*{_REMOVED}+)\\Z", r"\1", text)
        define = source.directive_at(span.start)
        opaque = define is not None and text in define.params
        if kind == DEREFERENCED:
            text, opaque = "*" + fit(text, "!", "", opaque=opaque), False
        if kind != TEXT:
            before = code_tokens(HOLE.sub("x", template[: found.start()]))[-1:]
            after = code_tokens(HOLE.sub("x", template[found.end() :]))[:1]
            text = fit(
                text, *("".join(t.text for t in side) for side in (before, after)), opaque=opaque
            )
        for comment in reversed(comments.copy()):
            gap = source.text[comment.end : span.start]
            if comment.end <= span.start and not gap.strip() and comment.text.startswith("/*"):
                comments.remove(comment)
                text = comment.text + gap + text
        return text


_REMOVED = "\ue002"
_EMPTIED = re.compile(f"^[ \t{_REMOVED}]*{_REMOVED}[ \t]*\\\\?\n", re.MULTILINE)
_GAP = "\ue003"


def _drop_emptied_lines(text: str) -> str:
    """Also drops a blank line that the removal leaves doubled, or first or last in a block."""
    if _REMOVED not in text:
        return text
    text = re.sub(f"[ \t]+{_REMOVED}+$", _REMOVED, text, flags=re.MULTILINE)
    text = _EMPTIED.sub(_GAP, text)
    text = re.sub(f"(\\A|\n\n|(?<!namespace ){{\n(?={_GAP}))(?:{_GAP}+\n)+", r"\1", text)
    text = re.sub(f"\n\n{_GAP}+(?=[ \t]*}}(?![ \t]*//)|\\Z)", "\n", text)
    text = re.sub(f"(?<=[ \t]){_REMOVED}+[ \t]+", "", text)
    return text.replace(_GAP, "").replace(_REMOVED, "")


def _orphans(source: Source, placed: _Placed) -> list[Token]:
    """The comments in the replaced range that no hole carries over."""
    span = placed.span
    first = bisect_left(source.comments, span.start, key=lambda comment: comment.start)
    last = bisect_left(source.comments, span.end, key=lambda comment: comment.start)
    return [
        comment
        for comment in source.comments[first:last]
        if comment.text not in placed.edit.text
        and not any(hole.start <= comment.start < hole.end for hole in placed.holes)
    ]


def _comment(comment: Token, newline: str, in_define: bool) -> str:
    if comment.text.startswith("/*"):
        return f"{comment.text} "
    return f"/*{comment.text[2:].replace('*/', '* /')} */ " if in_define else comment.text + newline


def _keep_line_break(literal: str, found: re.Match[str], source: Source, edit: Span) -> str:
    """An argument that started a line still does."""
    hole = _holes(found[0])[0]
    if not edit.covers(hole) or not literal.endswith(("(", ", ")):
        return literal
    gap = re.search(r"[(,]([ \t]*\\?\n[ \t]*)\Z", source.text[edit.start : hole.start])
    return literal.rstrip(" ") + gap[1] if gap else literal


def _neighbours(source: Source, span: Span) -> tuple[str, str]:
    run, first = source.locate(span.start)
    last = run.index_at(span.end - 1)
    before, after = run.text(first - 1), run.text(last + 1)
    if before == ")" and run.text(run.partner.get(first - 1, 0) - 1) in ("if", "while", "for"):
        before = ";"
    if run is not source.code and not (before and after) and after != ";":
        return UNKNOWN, UNKNOWN
    if before in ("(", ",") and after in (")", ",") and _in_macro_argument(source, span):
        return UNKNOWN, UNKNOWN
    return before, after


def _in_macro_argument(source: Source, span: Span) -> bool:
    """A macro need not parenthesise its parameters. Torch's checks do."""
    run, index = source.locate(span.start)
    index -= 1
    while index > 0 and run.text(index) != "(":
        index = min(run.partner.get(index, index), index) - 1
    name = run.text(index - 1)
    own = any(macro.macro == name for macro in source.macros)
    return own or (name.isupper() and not re.match(r"(STD_)?TORCH_|AT_", name))


def _shift(text: str, columns: int) -> str:
    if not columns:
        return text
    parts, position = [], 0
    for token in tokenize(text):
        if token.kind == "newline" and text[token.end : token.end + 1] != "\n":
            indent = len(text[token.end :]) - len(text[token.end :].lstrip(" \t"))
            parts += [text[position : token.end], " " * max(columns, 0)]
            position = token.end + min(indent, max(-columns, 0))
    return "".join([*parts, text[position:]])
