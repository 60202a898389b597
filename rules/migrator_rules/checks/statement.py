"""What the rules that write `STD_TORCH_CHECK` share."""

from __future__ import annotations

from migrator.api import Edit, Macro, Piece, Span, Unit, quote, replace

PREFIX = "a failed check's message starts with `function, file:line, `"


def stringified(piece: Piece, macro: Macro, before: str, after: str) -> str:
    """String literals that hold the piece as `#` gave it, with a macro's arguments put in."""
    params = macro.define.params if macro.define else ()
    parts, text, end = [], before, piece.span.start
    for token in piece.tokens:
        text += " " if token.start > end else ""
        if token.text in params:
            parts += [quote(text)] * bool(text) + [f"#{token.text}"]
            text = ""
        else:
            text += token.text
        end = token.end
    return " ".join(parts + [quote(text + after)] * bool(text + after))


def braces_before_else(check: Span, unit: Unit, seen: frozenset[str] = frozenset()) -> list[Edit]:
    """`STD_TORCH_CHECK` expands to an `if`, which `; else` cannot follow.

    That also holds for the uses of a project's macro that ends with the check.
    """
    source = unit.source(check.path)
    run, last = source.locate(check.end - 1)
    last += run.text(last) != ";" and run.text(last + 1) == ";"
    if run.text(last) == ";" and run.text(last + 1) == "else":
        statement = check._replace(end=run.tokens[last].end)
        return [replace(statement, f"{{ {statement} }}")]
    define = source.directive_at(check.start)
    if not define or not define.macro or define.macro in seen or last != len(run) - 1:
        return []
    uses = (use for path in unit.files for use in unit.macros_of(path, define.macro))
    return [x for use in uses for x in braces_before_else(use.span, unit, seen | {define.macro})]
