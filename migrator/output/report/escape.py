"""Keeps text from the user's sources from being taken for markup or terminal commands."""

from __future__ import annotations

import re

# Controls other than tab and newline, bidirectional overrides, and undecodable bytes of file names.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# What a message marks as code, and what a code host would turn into a link or a notification.
_LITERAL = re.compile(r"`([^`]+)`|((?<!\w)[@#]\w[\w/-]*|\b(?:https?://|www\.)[^\s`]+)")
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= |$)")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def markdown_code(text: str) -> str:
    text = one_line(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if "`" in text or not text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def markdown(text: str) -> str:
    """Prose for one Markdown line. Only `code spans` keep a meaning."""
    text = one_line(text)
    parts, done = [], 0
    for found in _LITERAL.finditer(text):
        between = _MARKUP.sub(r"\\\g<0>", text[done : found.start()])
        # Two spans that touch would merge their backticks into another fence.
        parts += [between or (" " if done else ""), markdown_code(found[1] or found[2])]
        done = found.end()
    return "".join(parts) + _MARKUP.sub(r"\\\g<0>", text[done:])


def table_cell(markup: str) -> str:
    """A pipe ends a table's cell even inside a code span."""
    return re.sub(r"(?<!\\)\|", r"\\|", markup)
