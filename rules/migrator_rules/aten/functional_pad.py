"""Ports the C++ frontend's `pad`, when its options are written out in the call.

Before:

    F::pad(q, F::PadFuncOptions({0, extra}).value(1))

After:

    torch::stable::pad(q, {0, extra}, "constant", 1)
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, change, fix, on_call, replace
from migrator_rules.aten import differences

_OPTIONS = "torch::nn::functional::PadFuncOptions"
_MODE = "torch::enumtype::k"


@on_call("torch::nn::functional::pad")
def port_pad(call: Call, unit: Unit) -> Iterator[Finding]:
    settings: dict[str, Node] = {}
    link = _call_in(call.args[1])
    while link and link.form == "method" and link.receiver and link.name in ("mode", "value"):
        settings.setdefault(link.name, link.args[0])  # the last setter wins
        link = _call_in(link.receiver)
    if not link or link.qualified != f"{_OPTIONS}::PadFuncOptions":
        return
    arguments = [str(call.args[0]), str(link.args[0])]
    if settings:
        mode = settings["mode"].bare.type.name if "mode" in settings else f"{_MODE}Constant"
        if not mode.startswith(_MODE):
            return  # chosen at run time
        arguments.append(f'"{mode.removeprefix(_MODE).lower()}"')
    if "value" in settings:
        arguments.append(str(settings["value"]))
    yield fix(replace(call, f"torch::stable::pad({', '.join(arguments)})"))
    yield change(call, differences.INNER_ERROR)


def _call_in(expression: Node) -> Call | None:
    node = expression.bare
    return node.children[-1].bare.call if node.kind == "CXX_FUNCTIONAL_CAST_EXPR" else node.call
