"""Tidies the changed lines of a file that has no formatter: backslashes, and overlong lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from migrator.cpp.lex.source import lex_directives
from migrator.cpp.lex.tokens import bare_code

_WIDEST = 120  # columns, unless the file has longer lines of its own
_STEP = " " * 4
_LINE_END = re.compile(r"\)*\s*[;,{]?\s*")


def tidied(old: str, new: str) -> str:
    before, after = old.split("\n"), new.split("\n")
    width = max(_WIDEST, *map(len, before))
    if "\\\n" not in old and all(len(line) <= width for line in after):
        return new
    code, source, starts = bare_code(new), lex_directives(new), [0]
    for line in after:
        starts.append(starts[-1] + len(line) + 1)
    for tag, first, last, start, stop in SequenceMatcher(None, before, after).get_opcodes():
        column = _backslash_column(before[max(first - 1, 0) : last + 1])
        for index in range(start, stop) if tag != "equal" else ():
            line, at = after[index], starts[index]
            bare = code[at : at + len(line)]
            if not source.directive_at(at + len(line) - len(line.lstrip())):
                after[index] = "\n".join(_wrapped(line, bare, width))
            elif column and bare.endswith(" \\"):
                after[index] = f"{line[:-1].rstrip()} ".ljust(column) + "\\"
    return "\n".join(after)


def _backslash_column(lines: list[str]) -> int:
    """Where the lines have their backslashes, if they pad them to one column; else 0."""
    continued = [line for line in lines if line.endswith("\\")]
    is_aligned = len(continued) > 1 and len(set(map(len, continued))) == 1
    return len(continued[0]) - 1 if is_aligned and "\t" not in "".join(continued) else 0


def _wrapped(line: str, bare: str, width: int) -> Iterator[str]:
    """Breaks before the arguments of the call that ends the line, if there is one.

    `bare` is the line without its comments and literals.
    """
    cuts = _cuts(bare) if len(bare.rstrip()) > width else []
    if not cuts:
        yield line
        return
    indent = line[: len(line) - len(line.lstrip())] + _STEP
    if len(indent) + len(line) - cuts[0] <= width:
        cuts = cuts[:1]
    yield from _wrapped(line[: cuts[0]], bare[: cuts[0]], width)
    for start, stop in zip(cuts, [*cuts[1:], len(line)], strict=True):
        start = stop - len(line[start:stop].lstrip())
        yield from _wrapped(indent + line[start:stop], indent + bare[start:stop], width)


def _cuts(bare: str) -> list[int]:
    """The offsets after that call's opening parenthesis and after each of its commas."""
    # A `<` that touches a name opens template arguments, whose commas are no place for a break.
    plain = re.sub(r"(?<=\w)<[\w\s:,*&<>]*>", lambda found: "_" * len(found[0]), bare)
    opened: list[list[int]] = []
    last: list[int] = []
    for found in re.finditer(r"[][(){},]", plain):
        if found[0] in "([{":
            opened.append([found.end()])
        elif opened and found[0] == ",":
            opened[-1].append(found.end())
        elif opened:
            cuts = opened.pop()
            is_call = re.search(r"\w\($", plain[: cuts[0]]) and cuts[0] < found.start()
            if is_call and _LINE_END.fullmatch(plain, found.end()):
                last = cuts
    return last
