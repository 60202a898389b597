"""Decides which errors of the legacy code stop its port.

clang is not the project's compiler, so an error is no proof that the code is broken. One stops the
port only if it may have kept the rules from seeing code that involves torch.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import Enum, auto

from migrator.core.span import Span
from migrator.cpp.lex.outline import declarations_at, enclosing_calls
from migrator.cpp.parse.tree import Diagnostic, Tree
from migrator.cpp.typed.unit import Unit
from migrator.engine.reading.torch_words import TorchWords

_PIN_ERROR = "should not be included when either TORCH_STABLE_ONLY"
# g++ or nvcc accept these, and clang has no flag to do so.
_ACCEPTED_ELSEWHERE = re.compile(
    r"variable-sized object may not be initialized|must be initialized by a constant expression"
    r"|use 'template' keyword|missing '(typename|template)'|neither visible in the template"
    r"|default initialization of an object of const type|cannot jump from"
    r"|__(host|device|global)__|'__builtin_|'_Float\d"
)
_NAMES_TORCH = re.compile(r"\b(at|c10|torch)::(?!Half|BFloat16|complex)")
_IN_ASSERT = "in an assert"


class Effect(Enum):
    HARMLESS = auto()  # the project's compiler does not see an error there at all
    CONTAINED = auto()  # it is in the body of a function that has no torch code to lose
    UNSURE = auto()  # other code may depend on what it spoiled
    FATAL = auto()


def legacy_errors(tree: Tree) -> list[Diagnostic]:
    """Less those that only say that a half-ported source includes ATen."""
    return [error for error in tree.errors() if _PIN_ERROR not in error.text]


def is_harmless(error: Diagnostic, tree: Tree) -> bool:
    """g++ only warns of what clang has a -W flag for, and setuptools compiles asserts away."""
    return bool(error.option) or _is_in_assert(error, tree)


def effect_of(error: Diagnostic, unit: Unit, words: TorchWords) -> Effect:
    if is_harmless(error, unit.tree):
        return Effect.HARMLESS
    if error.is_missing_header or is_error_directive(error, unit.tree):
        return Effect.FATAL
    if error.site is None or error.site[0] not in unit.files:
        return Effect.FATAL if unit.tree.torch_header(error.file) else Effect.UNSURE
    path, offset = error.site
    source = unit.source(path)
    around = declarations_at(source, offset)
    if not around:  # an #include led to it
        is_torchs = unit.tree.torch_header(error.file) or _NAMES_TORCH.search(error.text)
        return Effect.FATAL if is_torchs else Effect.UNSURE
    inner = around[-1]
    is_in_body = offset >= inner.body and "auto" not in inner.head and not error.syntax
    if not inner.is_device_code and words.may_be_used_in(source.text[inner.start : inner.end]):
        is_foreign = error.file not in unit.files and not unit.tree.torch_header(error.file)
        is_accepted = _ACCEPTED_ELSEWHERE.search(error.text)
        if not (is_accepted or (is_foreign and not _NAMES_TORCH.search(error.text))):
            return Effect.FATAL
        return Effect.UNSURE
    return Effect.CONTAINED if is_in_body else Effect.UNSURE


def spoiled_declaration(error: Diagnostic, unit: Unit) -> Span | None:
    """The function or other declaration of the project that has the error."""
    if error.site is None or error.site[0] not in unit.files:
        return None
    around = declarations_at(unit.source(error.site[0]), error.site[1])
    return Span(error.site[0], around[-1].start, around[-1].end) if around else None


def is_error_directive(error: Diagnostic, tree: Tree) -> bool:
    if error.file not in tree.texts:
        return False
    directive = tree.source(error.file).directive_at(error.offset)
    return directive is not None and directive.name == "error"


def signatures(errors: Iterable[Diagnostic], tree: Tree) -> frozenset[str]:
    """What tells these errors again once the code around them is ported."""
    return frozenset(signature(error, tree) for error in errors)


def signature(error: Diagnostic, tree: Tree) -> str:
    return _IN_ASSERT if _is_in_assert(error, tree) else error.option or error.text


def _is_in_assert(error: Diagnostic, tree: Tree) -> bool:
    if error.site is None or error.is_missing_header:
        return False
    return "assert" in enclosing_calls(*tree.source(error.site[0]).locate(error.site[1]))
