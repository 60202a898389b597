"""With `--fast-calls`, makes a kernel's output from sizes, since `empty_like` has no C shim.

A trace would record those sizes and not the tensor that they came from. So it is done only for a
local variable that no ATen op is given: the function takes its typed data pointer, asks for its
sizes, and returns it.

Before:

    auto y = torch::empty_like(x);
    fill(y.data_ptr<float>(), y.numel());

After:

    auto y = stable_compat::empty_buffer_like(x);
    fill(y.mutable_data_ptr<float>(), y.numel());
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator

from migrator.api import Call, Finding, Node, Unit, change, on_call
from migrator_rules.aten import differences
from migrator_rules.aten.calls import call_helper
from migrator_rules.tensor.syntax import method_called_on

_HELPERS = {"empty_like": "empty_buffer_like", "zeros_like": "zeros_buffer_like"}
_TAKES_MEMORY = re.compile(r"\w*data_ptr|data|\w*accessor\d*")
_QUERIES = re.compile(r"sizes?|strides?|numel|dim|scalar_type|dtype|device|is_cuda|is_contiguous")
_GATHERS = ("std::make_tuple", "std::make_pair", "std::move")


@on_call("at::empty_like", "at::zeros_like", "torch::empty_like", "torch::zeros_like")
def port_buffer_like(call: Call, unit: Unit) -> Iterator[Finding]:
    if is_buffer_like(call, unit):
        name = f"stable_compat::{_HELPERS[call.name]}"
        # The general rule wins if another copy of a dispatch lambda uses the tensor otherwise.
        yield dataclasses.replace(call_helper(call, name, call.args, unit), preference=-1)
        yield change(call, differences.INNER_ERROR)


def is_buffer_like(call: Call, unit: Unit) -> bool:
    """Whether this rule ports the call."""
    is_candidate = unit.fast_calls and call.name in _HELPERS and len(call.args) == 1
    return is_candidate and _is_only_memory(call, unit)


def _is_only_memory(factory: Call, unit: Unit) -> bool:
    variable, function = factory.node.outermost.parent, factory.node.function
    if not function or not variable or variable.kind != "VAR_DECL":
        return False
    if variable.cursor.storage_class.name == "STATIC" or not is_written_once(factory, unit):
        return False
    if function.kind == "FUNCTION_TEMPLATE" or function.cursor.specialized_template is not None:
        return False  # an instantiation that was not read may use it otherwise
    uses = [
        node
        for node in function.walk()
        if node.kind == "DECL_REF_EXPR" and node.declaration == variable and not _is_capture(node)
    ]
    methods = [method_called_on(use) for use in uses]
    return any(map(_takes_typed_memory, methods)) and all(
        _takes_typed_memory(method) or _QUERIES.fullmatch(method.name)
        if method
        else _is_returned(use)
        for use, method in zip(uses, methods, strict=True)
    )


def is_written_once(call: Call, unit: Unit) -> bool:
    """False where the same text may stand in other code: in a macro, or beside an `#if`."""
    function = call.node.function
    body = function.children[-1].span if function else None
    if not body or not call.span or not body.covers(call.span):
        return False
    source = unit.source(body.path)
    return (
        not source.directive_at(call.span.start)
        and not any(body.start < test.start < body.end for test in source.conditions)
        and all(node.span and call.span.covers(node.span) for node in call.operands)
    )


def _is_capture(use: Node) -> bool:
    """False for `[other = tensor]`, which gives the tensor a second name."""
    outer = use.outermost.parent
    if outer is None or outer.kind != "LAMBDA_EXPR":
        return False
    names = (child for child in outer.children if child.kind == "VARIABLE_REF")
    return all(name.declaration and name.declaration.anchor != name.anchor for name in names)


def _takes_typed_memory(method: Call | None) -> bool:
    return bool(method and method.template_span and _TAKES_MEMORY.fullmatch(method.name))


def _is_returned(use: Node) -> bool:
    """Alone, or in a tuple or a list."""
    for outer in use.ancestors():
        if outer.kind == "RETURN_STMT":
            return not any(node.kind == "LAMBDA_EXPR" for node in outer.ancestors())
        call = outer.call
        is_library_type = call and call.form == "constructor" and not call.callee.in_project
        if outer.kind == "CALL_EXPR" and not (
            is_library_type or (call and call.qualified in _GATHERS)
        ):
            return False
    return False
