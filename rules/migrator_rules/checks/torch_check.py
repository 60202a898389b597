"""Turns `TORCH_CHECK`, `AT_ERROR`, `AT_ASSERTM` and their kin into `STD_TORCH_CHECK`.

The message stays. A check without one gets the text that the legacy macro made up, since the
stable macro would print nothing but the place. `TORCH_CHECK_VALUE` and `TORCH_CHECK_INDEX` become
macros of the support header, which still raise ValueError and IndexError.

Before:

    TORCH_CHECK(x.dim() == 2, "expected a matrix");
    TORCH_CHECK(x.is_cuda());

After:

    STD_TORCH_CHECK(x.dim() == 2, "expected a matrix");
    STD_TORCH_CHECK(x.is_cuda(), "Expected x.is_cuda() to be true, but got false.");
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Edit, Finding, Macro, Unit, change, fix, on_macro, replace
from migrator_rules.checks.statement import PREFIX, braces_before_else, stringified

# Python sees these two of the standard library's exceptions as the type that ATen raised.
_KEPT = {"ValueError": "STABLE_COMPAT_CHECK_VALUE", "IndexError": "STABLE_COMPAT_CHECK_INDEX"}
_RAISED = {
    "TORCH_CHECK_INDEX": "IndexError",
    "TORCH_CHECK_VALUE": "ValueError",
    "TORCH_CHECK_TYPE": "TypeError",
    "TORCH_CHECK_NOT_IMPLEMENTED": "NotImplementedError",
    "TORCH_CHECK_LINALG": "LinAlgError",
    "TORCH_CHECK_BUFFER": "BufferError",
}
_ASSERTS = ("TORCH_INTERNAL_ASSERT", "AT_ASSERT", "AT_ASSERTM")
_NO_MESSAGE = ("Expected ", " to be true, but got false.")


def _check_macro(raised: str) -> str:
    return _KEPT.get(raised, "STD_TORCH_CHECK")


def _findings(macro: Macro, raised: str, edits: list[Edit]) -> Iterator[Finding]:
    """The fix of a check that raised that type, and how it now differs."""
    yield fix(*edits, helpers=["typed_checks"] if raised in _KEPT else [])
    if raised not in _KEPT:
        yield change(macro, PREFIX)
        if raised != "Error":
            yield change(macro, f"a failed check raises RuntimeError where it raised {raised}")


@on_macro("TORCH_CHECK", "AT_CHECK", *_RAISED, *_ASSERTS)
def check(macro: Macro, unit: Unit) -> Iterator[Finding]:
    uses = [macro] if macro.args else _uses_of_alias(macro, unit)
    if uses is None or macro.name in unit.defines:
        return
    raised = _RAISED.get(macro.name, "Error")
    edits = [replace(macro.anchor, _check_macro(raised))]
    for use in uses:
        edits += braces_before_else(use.statement, unit)
        if len(use.args) == 1 and "__VA_ARGS__" not in use.args[0].text:
            words = ("", " INTERNAL ASSERT FAILED") if macro.name in _ASSERTS else _NO_MESSAGE
            message = stringified(use.args[0], use, *words)
            edits.append(replace(use.args[0].span.after, f", {message}"))
    yield from _findings(macro, raised, edits)
    if macro.name in _ASSERTS:
        yield change(macro, "a failed assertion no longer asks for a bug report to PyTorch")


@on_macro("TORCH_CHECK_WITH")
def check_with_type(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) >= 2 and macro.name not in unit.defines:
        kind, condition, *message = macro.args
        parts = list(map(str, message)) or [stringified(condition, macro, *_NO_MESSAGE)]
        edit = replace(macro.span, f"{_check_macro(kind.text)}({condition}, {', '.join(parts)})")
        yield from _findings(macro, kind.text, [edit, *braces_before_else(macro.statement, unit)])


@on_macro("TORCH_CHECK_ARG")
def check_argument(macro: Macro, unit: Unit) -> Iterator[Finding]:
    uses = [macro] if macro.args else _uses_of_alias(macro, unit)
    if uses is not None and macro.name not in unit.defines:
        braces = (edit for use in uses for edit in braces_before_else(use.statement, unit))
        edit = replace(macro.anchor, "STABLE_COMPAT_CHECK_ARG")
        yield fix(edit, *braces, helpers=["argument_check"])
        yield change(macro, PREFIX)


@on_macro("TORCH_CHECK_NOTNULL")
def check_not_null(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) == 1 and macro.name not in unit.defines:
        spelled = stringified(macro.args[0], macro, "", "")
        yield fix(replace(macro.span, f"stable_compat::not_null({macro.args[0]}, {spelled})"))
        yield change(macro, PREFIX)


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
        edit = replace(macro.span, f"{_check_macro(kind.text)}(false, {message})")
        yield from _findings(macro, kind.text, [edit, *braces_before_else(macro.statement, unit)])


@on_macro("TORCH_INTERNAL_ASSERT_DEBUG_ONLY")
def debug_check(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.args:
        edits = [replace(macro.anchor, "STABLE_COMPAT_DEBUG_CHECK")]
        if len(macro.args) == 1 and "__VA_ARGS__" not in macro.args[0].text:
            message = stringified(macro.args[0], macro, "", " INTERNAL ASSERT FAILED")
            edits.append(replace(macro.args[0].span.after, f", {message}"))
        yield fix(*edits, *braces_before_else(macro.statement, unit), helpers=["debug_check"])
