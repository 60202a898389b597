"""Reads the Before and After example of a rule's docstring, and finds it in a project's files."""

import re
from typing import NamedTuple

_TYPE_QUALIFIER = re.compile(r"torch::(stable|headeronly)::(?=[A-Z])")
_REMARK = re.compile(r"  +(//|#) .*")


class Example(NamedTuple):
    """Pieces of code without white space. `...` and remarks at the end of a line are left out."""

    before: list[str]
    after: list[str]  # empty if the docstring says in words what happens
    is_manual: bool  # the tool refuses the code, and "After" is what a person does


def example_of(rule):
    before, after = re.search(r"^Before(.*?)^After(.*)", rule.doc, re.S | re.M).groups()
    is_manual = "by hand" in after or after.startswith(": blocked")
    return Example(pieces_of(before), pieces_of(after), is_manual)


def pieces_of(text):
    lines = (_REMARK.sub("", line[4:]) for line in text.splitlines() if line.startswith("    "))
    return [piece for line in lines for piece in squeezed(line).split("...") if piece]


def squeezed(text):
    """A type counts as the same under its short name, which depends on the rest of its file."""
    return re.sub(r"\\$|\s+", "", _TYPE_QUALIFIER.sub("", text), flags=re.M)


def missing(pieces, files):
    """The pieces that none of the files holds. `files` maps each path to its bytes."""
    text = "\n".join(squeezed(content.decode("latin-1")) for content in files.values())
    return [piece for piece in pieces if piece not in text]
