"""Splits a file into its declarations by tokens alone, so that code with errors has them too."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import Source

_CLASS_KEYS = frozenset({"class", "struct", "union", "enum"})
_ATTRIBUTES = frozenset({"decltype", "alignas", "noexcept", "requires", "sizeof"})


class Declaration(NamedTuple):
    """One declaration or definition in a namespace or a class. `start` and `end` are offsets."""

    start: int
    end: int
    head: tuple[str, ...]  # the tokens before the body or the initializer, less those in brackets
    body: int  # where a function's body starts, or `end`
    members: tuple[Declaration, ...]

    @property
    def is_template(self) -> bool:
        return self.head[:2] == ("template", "<") and self.head[2:3] != (">",)

    @property
    def is_inline_function(self) -> bool:
        """Whether it defines a function that is compiled only where it is called."""
        is_inline = not {"inline", "static", "__forceinline__"}.isdisjoint(self.head)
        return is_inline and self.body < self.end and "__attribute__" not in self.head

    @property
    def is_device_code(self) -> bool:
        return not {"__global__", "__device__"}.isdisjoint(self.head)

    @property
    def is_device_only(self) -> bool:
        return self.is_device_code and "__host__" not in self.head

    @property
    def name(self) -> str:
        """Of a function, a class or an alias. Empty for an operator or a specialisation."""
        words = _after_template_parameters(self.head)
        if "operator" in words:
            return ""
        if words[:1] == ("using",):
            return words[1] if words[2:3] == ("=",) else ""
        if words and words[0] in _CLASS_KEYS:
            return words[1] if len(words) > 1 and words[2:3] in ((), (":",), ("final",)) else ""
        depth = 0
        for before, word, after in zip(("", *words), words, words[1:], strict=False):
            depth += _angles(word)
            is_attribute = word in _ATTRIBUTES or word.startswith("__") or word.isupper()
            if after == "(" and depth == 0 and not is_attribute:
                return word if word.isidentifier() and before != "::" else ""
        return ""


@lru_cache(maxsize=64)
def declarations(source: Source) -> tuple[Declaration, ...]:
    """Those of the file and of its namespaces."""
    return tuple(_split(source.code, 0, len(source.code)))


def declarations_at(source: Source, offset: int) -> list[Declaration]:
    """The declarations that contain the offset, from the outermost."""
    found: list[Declaration] = []
    candidates = declarations(source)
    while inner := next((x for x in candidates if x.start <= offset < x.end), None):
        found.append(inner)
        candidates = inner.members
    return found


def enclosing_calls(run: Run, index: int) -> Iterator[str]:
    """The word before each parenthesis that is open at the token, from the innermost."""
    while index > 0:
        index -= 1
        if run.text(index) == "(":
            yield run.text(index - 1)
        index = min(run.partner.get(index, index), index)


def _angles(word: str) -> int:
    return 1 if word == "<" else -len(word) if not word.strip(">") else 0


def _after_template_parameters(head: tuple[str, ...]) -> tuple[str, ...]:
    if head[:2] != ("template", "<"):
        return head
    depth = 0
    for index, word in enumerate(head[1:], 2):
        depth += _angles(word)
        if depth <= 0:
            return _after_template_parameters(head[index:])
    return ()


def _split(run: Run, first: int, stop: int) -> Iterator[Declaration]:
    while first < stop:
        head, at = _head(run, first, stop)
        words = _after_template_parameters(head)
        last = min(run.partner.get(at, at), stop - 1)
        if run.text(at) == "{" and ("namespace" in head or (len(head), *head[:1]) == (2, "extern")):
            yield from _split(run, at + 1, last)
            first = last + 1
            continue
        members: tuple[Declaration, ...] = ()
        is_initialized = "=" in words and "operator" not in words
        is_class = not _CLASS_KEYS.isdisjoint(words) and words[-1:] != (")",)
        has_body = run.text(at) == "{" and not is_class and not is_initialized
        if run.text(at) == "{" and not has_body:
            members = tuple(_split(run, at + 1, last)) if is_class else ()
            while last < stop - 1 and run.text(last) != ";":
                last = max(run.partner.get(last + 1, 0), last + 1)
        last = max(min(last, stop - 1), first)
        start, end = run.tokens[first].start, run.tokens[last].end
        yield Declaration(start, end, head, run.tokens[at].start if has_body else end, members)
        first = last + 1


def _head(run: Run, at: int, stop: int) -> tuple[tuple[str, ...], int]:
    """The tokens up to the `;` or the `{` that ends a declaration's head, and the index of that."""
    words: list[str] = []
    while at < stop and run.text(at) != ";":
        text, close = run.text(at), max(run.partner.get(at, at), at)
        # In `T() : a{1}, b{2} {`, only the last brace opens the body.
        if text == "{" and not (":" in words and run.text(close + 1) in (",", "{")):
            break
        words += [text, run.text(close)] if close > at else [text]
        at = close + 1
    return tuple(words), at
