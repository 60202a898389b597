"""Notices when a rewritten argument is one that a macro of the project turns into a string."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from migrator.core.finding import Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import Directive, lex, lex_directives

_TEXT = "a macro quotes this argument with #, so its message shows the ported spelling"
_Quoting = dict[str, tuple[Directive, set[str]]]  # a macro, and the parameters that it quotes


def requoted(findings: Iterable[Finding], texts: Mapping[str, str]) -> Iterator[Finding]:
    defining = (lex_directives(text) for text in texts.values() if "define" in text)
    quoting = _quoting([macro for source in defining for macro in source.macros])
    edits = [edit.span for finding in findings for edit in finding.edits] if quoting else []
    for path in {span.path for span in edits} & set(texts):
        for run in lex(texts[path]).runs:
            for first, last in _quoted_arguments(run, quoting):
                argument = Span(path, run.tokens[first].start, run.tokens[last].end)
                if any(map(argument.covers, edits)):
                    yield Finding(Level.CHANGE, argument, _TEXT, rule="stringified")


def _quoting(macros: list[Directive]) -> _Quoting:
    """A macro also quotes what it hands to one that does."""
    quoting: _Quoting = {}
    for _ in range(3):  # as deep as such macros nest in practice
        for macro in macros:
            run = macro.run
            names = {run.text(i + 1) for i in range(len(run)) if run.text(i) == "#"}
            for first, last in _quoted_arguments(run, quoting):
                names.update(token.text for token in run.tokens[first : last + 1])
            if quoted := names & set(macro.params):
                quoting[macro.macro] = macro, quoted
    return quoting


def _quoted_arguments(run: Run, quoting: _Quoting) -> Iterator[tuple[int, int]]:
    for index, token in enumerate(run.tokens):
        if token.text in quoting and run.text(index + 1) == "(":
            macro, quoted = quoting[token.text]
            for position, part in enumerate(run.split(index + 1, angles=False)):
                if macro.params[min(position, len(macro.params) - 1)] in quoted:
                    yield part
