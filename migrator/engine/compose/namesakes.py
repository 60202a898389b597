"""Tells whether anything but torch's own type may go by a short name such as `Tensor`.

It reads text, so that every `#if` branch counts. When in doubt, the answer is yes.
"""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from migrator.cpp.lex.tokens import bare_code

# Patterns of declarations, where WORD stands for the name. Only `_USING` has a `::` before it.
_USING = r"\busing\s+[\w:]+::WORD\s*[;,]"
_DECLARATIONS = (
    r"\b(?:class|struct|typename|enum|union|namespace|define|using)[\s.]+WORD\b(?!::)",
    r"\benum\b[^{};]*\{[^{}]*(?<![\w:])WORD\b",
    # A variable, a function, a typedef, or a class with an attribute.
    r"(?:\b(?!return\b|const\b)\w+\s|[*&)}\]]|(?<!-)>)\s*WORD\s*(?:[(=;,){\[]|:(?!:)|final\b)",
)


def unqualified(name: str) -> re.Pattern[str]:
    """Matches the whole name, with no `::` before it. It looks behind last, which is far faster."""
    return re.compile(rf"{name}\b(?<![\w:]{name})")


def declares(code: str, word: str) -> bool:
    """Whether code without comments and literals declares something of that name."""
    if word not in code:
        return False
    patterns = (_USING, *_DECLARATIONS) if unqualified(word).search(code) else (_USING,)
    return any(re.search(x.replace("WORD", word), code) for x in patterns)


@cache
def library_declares(header: str, word: str) -> bool:
    """The same, for a header outside the project."""
    text = Path(header).read_text("latin-1")
    return word in text and declares(bare_code(text), word)
