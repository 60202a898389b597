"""Reports a `catch` in a source that is not ported, around a call of a function that is.

A failed check was a `c10::Error`, and is now a `std::runtime_error`. In a ported source the rule
`catch-clause` keeps what each handler catches. A source that uses no torch, or that stays legacy,
is not edited, so its handlers catch more or less than before.

Before:

    try { return checked_half(n); } catch (const std::runtime_error&) { return 0; }

After:

    try { return checked_half(n); } catch (const std::runtime_error&) { return 0; }
"""

import re
from collections.abc import Iterator

from migrator.api import Finding, Phase, Port, Span, change, lex, on_project

_HANDLER = re.compile(
    r"\bcatch\s*\([^)]*\b(runtime_error|logic_error|invalid_argument|out_of_range|c10::\w*Error)\b"
)
_TEXT = (
    "this source is not ported, but calls ported code, whose failed checks now throw "
    "std::runtime_error and its kin in place of c10::Error; make this handler rethrow or catch them"
)


@on_project(Phase.CHECK)
def outside_handler(port: Port) -> Iterator[Finding]:
    project = port.project
    ported = {
        name.rpartition("::")[2]
        for analysis in port.analyses.values()
        if analysis.links.legacy_users
        for name in analysis.links.defined
    }
    for path in project.sources:
        text = project.text(path)
        if path in port.sources or "catch" not in text or "torch/csrc/stable/" in text:
            continue
        source = lex(text)
        if not ported.isdisjoint(source.names):
            for handler in _HANDLER.finditer(text):
                run, at = source.locate(handler.start())
                if at >= 0 and run.tokens[at].start == handler.start():  # not in a comment
                    yield change(Span(path, *handler.span()), _TEXT)
