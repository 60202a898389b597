"""What a run of top-level Metal tokens declares.

Naming too much only keeps more of the shader in a slice, and a declaration with no name is always
kept, so every doubt here errs on the safe side.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile

from migrator.core.errors import CannotPort
from migrator.cpp.lex.tokens import string_value

OPENERS = {"(": ")", "[": "]", "{": "}"}
CLOSERS = frozenset(OPENERS.values())
_RECORDS = frozenset({"struct", "class", "union", "enum"})
_NEVER_DECLARED = frozenset(
    {"decltype", "alignas", "__attribute__", "static_assert", "template", "noexcept", "final"}
    | {"const", "constant", "device", "thread", "threadgroup", "kernel", "void", *_RECORDS}
)
_AFTER_A_NAME = frozenset(["(", "=", ";", ",", "[", "{", ":"])
_NAME = re.compile(r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*")


def is_name(word: str) -> bool:
    return _NAME.fullmatch(word) is not None


def closer(words: Sequence[str], index: int) -> int:
    """The index of the bracket that closes the one at `index`."""
    expected = []
    for at in range(index, len(words)):
        if words[at] in OPENERS:
            expected.append(OPENERS[words[at]])
        elif words[at] in CLOSERS and (not expected or expected.pop() != words[at]):
            break
        if not expected:
            return at
    raise CannotPort("its brackets do not pair up")


def _past_angles(words: Sequence[str], index: int) -> int:
    """The index after the template arguments at `index`, or after a plain less-than sign."""
    depth, at = 0, index
    while at < len(words) and words[at] not in (";", "{", *CLOSERS):
        if words[at] in OPENERS:
            at = closer(words, at)
        depth += (words[at] == "<") - (0 if words[at].strip(">") else len(words[at]))
        at += 1
        if depth <= 0:
            return at
    return index + 1


def outer(words: Sequence[str], index: int = 0) -> Iterator[int]:
    """The tokens outside every bracket and template argument list. A bracket counts as one."""
    while index < len(words):
        word = words[index]
        if word in CLOSERS:
            raise CannotPort("its brackets do not pair up")
        if word == "<" and index and is_name(words[index - 1]) and words[index - 1] != "operator":
            index = _past_angles(words, index)
            continue
        yield index
        index = (closer(words, index) if word in OPENERS else index) + 1


def declaration_end(words: Sequence[str], start: int) -> int:
    """The index after the declaration that starts at `start`."""
    seen: set[str] = set()
    for index in outer(words, start):
        word = words[index]
        if word == ";":
            return index + 1
        if word == "{" and "(" in seen and not seen & {"=", *_RECORDS}:
            end = closer(words, index) + 1
            following = words[end] if end < len(words) else ""
            if following not in (",", "{", ";"):  # else a constructor's initialisers go on
                return end
        if words[index - 1] != "operator" or word == "(":
            seen.add(word)
    raise CannotPort("it ends inside a declaration")


def split_declarations(words: Sequence[str]) -> Iterator[Sequence[str]]:
    start = 0
    while start < len(words):
        end = declaration_end(words, start)
        yield words[start:end]
        start = end


def declared_names(words: Sequence[str]) -> set[str]:
    """The names that one declaration brings into scope. Empty if it may act without a name."""
    tops = list(outer(words))
    heads = [words[index] for index in tops]
    if "operator" in heads or "namespace" in heads[1:] or "static_assert" in heads:
        return set()
    names: set[str] = set()
    initialiser = False
    for word, following in pairwise(heads):
        initialiser = word == "=" or (initialiser and word not in (",", ";"))
        if not initialiser and is_name(word) and following in _AFTER_A_NAME:
            names.add(word)
    if "enum" in heads and not {"class", "struct"} & set(heads):
        names.update(filter(is_name, words[words.index("{") :] if "{" in words else ()))
    return names - _NEVER_DECLARED


def is_instantiation(words: Sequence[str]) -> bool:
    return "template" in words[:-1] and words[words.index("template") + 1] != "<"


def function_name(words: Sequence[str]) -> str:
    """The name of the function that a declaration defines or instantiates, or ""."""
    heads = [words[index] for index in outer(words)]
    for word, following in pairwise(heads):
        if is_name(word) and word not in _NEVER_DECLARED and following in ("(", ";"):
            return word
    return ""


def kernel_name(words: Sequence[str]) -> str | None:
    """The name under which the host finds this declaration, if it is a kernel."""
    head = words[: words.index("{")] if "{" in words else words
    if "host_name" in head:
        opener = head.index("host_name") + 1
        parts = head[opener + 1 : closer(head, opener)] if opener < len(head) else []
        if not parts or not all(part.endswith('"') for part in parts):
            raise CannotPort("a host_name is not a string")
        return "".join(map(string_value, parts))
    if is_kernel(head) and "{" in words and "template" not in head:
        return function_name(words)
    return None


def writable_buffers(words: Sequence[str]) -> set[int]:
    """The buffer indices that a kernel's definition may write to. -1 stands for any."""
    if "{" not in words or not is_kernel(words[: words.index("{")]):
        return set()
    opener = next((i for i in outer(words) if words[i] == "(" and is_name(words[i - 1])), None)
    inside = words[opener + 1 : closer(words, opener)] if opener else ["device"]
    commas = [index for index in outer(inside) if inside[index] == ","]
    found, following = set(), 0
    for before, after in pairwise([-1, *commas, len(inside)]):
        parameter = list(inside[before + 1 : after])
        if "buffer" in parameter[:-3] and parameter[-2:] == ["]", "]"]:
            number = parameter[-4]
            following = int(number) if number.isdecimal() and parameter[-5] == "(" else -1
        elif "[" in parameter:
            continue  # a position in the grid, or the like
        pointee = takewhile(lambda word: word not in ("*", "&"), parameter)
        if not {"const", "constant"}.intersection(pointee):
            found.add(following)
        following += following >= 0
    return found


def is_kernel(words: Sequence[str]) -> bool:
    before_parameters = words[: words.index("void")] if "void" in words else ()
    return "kernel" in before_parameters
