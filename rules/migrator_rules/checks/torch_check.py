"""Turns `TORCH_CHECK`, `AT_ERROR`, `AT_ASSERTM` and their kin into `STD_TORCH_CHECK`.

The message stays. A check without one gets the text that the legacy macro made up, since the
stable macro would print nothing but the place.

Before:

    TORCH_CHECK(x.dim() == 2, "expected a matrix");
    TORCH_CHECK(x.is_cuda());

After:

    STD_TORCH_CHECK(x.dim() == 2, "expected a matrix");
    STD_TORCH_CHECK(x.is_cuda(), "Expected x.is_cuda() to be true, but got false.");
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, change, fix, on_macro, replace
from migrator_rules.checks.statement import PREFIX, braces_before_else, lost_type, stringified

_RAISED = {
    "TORCH_CHECK_INDEX": "IndexError",
    "TORCH_CHECK_VALUE": "ValueError",
    "TORCH_CHECK_TYPE": "TypeError",
    "TORCH_CHECK_NOT_IMPLEMENTED": "NotImplementedError",
    "TORCH_CHECK_LINALG": "LinAlgError",
}
_ASSERTS = ("TORCH_INTERNAL_ASSERT", "AT_ASSERT", "AT_ASSERTM")


@on_macro("TORCH_CHECK", "AT_CHECK", *_RAISED, *_ASSERTS)
def check(macro: Macro, unit: Unit) -> Iterator[Finding]:
    uses = [macro] if macro.args else _uses_of_alias(macro, unit)
    if uses is None or macro.name in unit.defines:
        return
    edits = [replace(macro.anchor, "STD_TORCH_CHECK")]
    for use in uses:
        edits += braces_before_else(use.statement, unit)
        if len(use.args) == 1 and "__VA_ARGS__" not in use.args[0].text:
            words = ("Expected ", " to be true, but got false.")
            words = ("", " INTERNAL ASSERT FAILED") if macro.name in _ASSERTS else words
            message = stringified(use.args[0], use, *words)
            edits.append(replace(use.args[0].span.after, f", {message}"))
    yield fix(*edits)
    yield change(macro, PREFIX)
    if macro.name in _RAISED:
        yield lost_type(macro, _RAISED[macro.name])
    elif macro.name in _ASSERTS:
        yield change(macro, "a failed assertion no longer asks for a bug report to PyTorch")


def _uses_of_alias(macro: Macro, unit: Unit) -> list[Macro] | None:
    """The calls of `NAME`, if the macro is all that `#define NAME` stands for."""
    define = macro.define
    if not define or len(define.run) != 1 or define.params:
        return None
    return [use for path in unit.files for use in unit.macros_of(path, define.macro) if use.args]


@on_macro("AT_ERROR")
def error(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.args and macro.name not in unit.defines:
        message = macro.args[0].span.through(macro.args[-1].span)
        edit = replace(macro.span, f"STD_TORCH_CHECK(false, {message})")
        yield fix(edit, *braces_before_else(macro.statement, unit))
        yield change(macro, PREFIX)


@on_macro("C10_THROW_ERROR")
def throw(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) == 2 and macro.name not in unit.defines:
        kind, message = macro.args
        edit = replace(macro.span, f"STD_TORCH_CHECK(false, {message})")
        yield fix(edit, *braces_before_else(macro.statement, unit))
        yield change(macro, PREFIX)
        if kind.text != "Error":
            yield lost_type(macro, kind.text)


@on_macro("TORCH_INTERNAL_ASSERT_DEBUG_ONLY")
def debug_check(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.args:
        yield fix(replace(macro.anchor, "STABLE_COMPAT_DEBUG_CHECK"), helpers=["debug_check"])
