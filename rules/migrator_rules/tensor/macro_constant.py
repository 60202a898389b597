"""Ports a macro that is given the bare name of a dtype or a device, and adds `torch::` itself.

The support header gets those constants under their old names, so that the macro's uses, and the
messages that quote them, stay as they are.

Before:

    #define CHECK_DTYPE(x, type) TORCH_CHECK(x.dtype() == torch::type, "expected " #type)

After:

    #define CHECK_DTYPE(x, type) \\
      STD_TORCH_CHECK(x.scalar_type() == stable_compat::constants::type, "expected " #type)
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Helper, Name, Unit, fix, on_name, replace
from migrator_rules.tensor.rename import renames

_HELPER = "constants"


@on_name()
def macro_constant(name: Name, unit: Unit) -> Iterator[Finding]:
    source = unit.source(name.span.path)
    define = source.directive_at(name.span.start)
    if not define or len(name.parts) != 2 or not name.is_qualified:
        return
    run, last = source.locate(name.span.end - 1)
    is_pasted = name.key == "k" and run.text(last + 1) == "##"
    param = run.text(last + 2) if is_pasted else name.key
    if param not in define.params:
        return
    constants = {old: new[-1] for old, new in renames().items() if old.startswith("k")}
    given = _arguments(unit, define.macro, define.params.index(param))
    if all("k" * is_pasted + word in constants for word in given):
        lines = "".join(f"constexpr auto {old} = {new};\n" for old, new in constants.items())
        code = f"// For macros that put a name together.\nnamespace {_HELPER} {{\n{lines}}}"
        edit = replace(name.prefix(1), f"stable_compat::{_HELPER}")
        yield fix(edit, at=name.span, helpers=[Helper(_HELPER, code)])


def _arguments(unit: Unit, macro: str, position: int) -> Iterator[str]:
    """What the macro is given there, less what other macros only hand on."""
    for use in (found for path in unit.files for found in unit.macros_of(path, macro)):
        for argument in use.args[position : position + 1]:
            if not use.define or argument.text not in use.define.params:
                yield argument.text
