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


def braces_before_else(statement: Span, unit: Unit) -> list[Edit]:
    """`STD_TORCH_CHECK` expands to an `if`, which `; else` cannot follow."""
    run, last = unit.source(statement.path).locate(statement.end - 1)
    if run.text(last) == ";" and run.text(last + 1) == "else":
        return [replace(statement, f"{{ {statement} }}")]
    return []
