"""Ports the C++ frontend's `pad`, when its options are written out in the call.

Before:

    F::pad(q, F::PadFuncOptions({0, extra}).value(1))

After:

    torch::stable::pad(q, {0, extra}, "constant", 1)
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Unit, change, fix, on_call, replace
from migrator_rules.aten import differences
from migrator_rules.aten.functional_options import MODE, written_options


@on_call("torch::nn::functional::pad")
def port_pad(call: Call, unit: Unit) -> Iterator[Finding]:
    if not (settings := written_options(call.args[1])):
        return
    arguments = [str(call.args[0]), str(settings["pad"])]
    if len(settings) > 1:
        mode = settings["mode"].bare.type.name if "mode" in settings else f"{MODE}Constant"
        if not mode.startswith(MODE):
            return  # chosen at run time
        arguments.append(f'"{mode.removeprefix(MODE).lower()}"')
    if "value" in settings:
        arguments.append(str(settings["value"]))
    yield fix(replace(call, f"torch::stable::pad({', '.join(arguments)})"))
    yield change(call, differences.INNER_ERROR)
