"""Calls an op from C++ through the stable dispatcher.

Each argument is converted to the type of the schema, since the stable call checks none. An entry
point that only code outside the project calls gets the smaller `dispatch_op`, which fails as
torch's own wrappers do; `call_op` also gives Python back the IndexError of a bad dim or index.

Before:

    static auto op = c10::Dispatcher::singleton()
                         .findSchemaOrThrow("fixture::scale", "")
                         .typed<decltype(scale)>();
    return op.call(x, factor);

After:

    return stable_compat::dispatch_op<torch::stable::Tensor>("fixture::scale", x, factor);
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from migrator.api import (
    Call,
    CannotPort,
    Finding,
    IfUncalled,
    Node,
    Superseded,
    Unit,
    change,
    fix,
    manual,
    on_call,
    remove,
    replace,
    span_of,
)
from migrator_rules.registration.boundary import boxed, boxed_results, refusing

CALL = "c10::TypedOperatorHandle::call"
_ERROR_TYPE = (
    "the error of an op that C++ calls through the dispatcher loses its type: catch RuntimeError, "
    "or std::runtime_error"
)
_BY_HAND = "Call the op with torch_call_dispatcher, or from Python."


@on_call(CALL)
@refusing
def dispatcher_call(call: Call, unit: Unit) -> Iterator[Finding]:
    if is_symint_variant(call.node.function, unit):
        return
    lookup, variables = _lookup(call.receiver)
    try:
        yield from _stable_call(call, lookup, variables)
    except CannotPort as error:
        # The lookup would go with the call, so it is no blocker of its own.
        lookups = tuple(Superseded(x.statement) for x in variables if x.statement)
        yield dataclasses.replace(
            manual(call.anchor or call, error.why, error.advice), facts=lookups
        )


def _stable_call(call: Call, lookup: Call, variables: list[Node]) -> Iterator[Finding]:
    results = boxed_results(call.callee.result)
    if call.callee.result.is_reference and call.node.statement is None:
        raise CannotPort(
            "the op's result is used as a reference, and the stable dispatcher returns a value",
            "Call the op in a statement of its own, and use the tensor that it wrote.",
        )
    types = f"<{', '.join(result.cpp for result in results)}>" if results else ""
    passed = list(map(_as_in_schema, call.args, call.callee.params))
    arguments = ", ".join([*(f"{argument}" for argument in lookup.args), *passed])
    edits = [remove(variable.statement) for variable in variables if variable.statement]
    facts = []
    function = call.node.function
    if function and len(results) == 1 and lookup.args[1].text == '""' and _forwards(function, call):
        operands = ", ".join([f"{lookup.args[0]}", *passed])
        simpler = replace(call, f"stable_compat::dispatch_op{types}({operands})")
        facts.append(IfUncalled(function.name, span_of(function), (simpler, *edits)))
    yield fix(replace(call, f"stable_compat::call_op{types}({arguments})"), *edits, facts=facts)
    yield change(call, _ERROR_TYPE)


def _forwards(function: Node, call: Call) -> bool:
    """Whether it is a plain function that ends by returning the call's result."""
    statement = next((x for x in call.node.ancestors() if x.kind == "RETURN_STMT"), None)
    is_plain = function.kind == "FUNCTION_DECL" and function.span is not None
    return is_plain and statement in function.children[-1].children[-1:]


def _lookup(handle: Node | None) -> tuple[Call, list[Node]]:
    """The `findSchemaOrThrow` behind a handle, and the variables that it went through."""
    variables: list[Node] = []
    while handle:
        node = handle.bare
        if node.call and node.call.name == "findSchemaOrThrow":
            return node.call, variables
        if node.call and node.call.name == "typed":
            handle = node.call.receiver
        elif node.kind == "DECL_REF_EXPR" and node.declaration:
            variables.append(node.declaration)
            handle = node.declaration.initializer
        else:
            break
    raise CannotPort("the op that this handle stands for cannot be told from here", _BY_HAND)


def _as_in_schema(argument: Node, param: Node) -> str:
    wanted = boxed(param.type)
    given = argument.written
    if given.type.name == param.type.name and wanted.exact and given.kind != "INIT_LIST_EXPR":
        return f"{argument}"
    if given.kind == "INIT_LIST_EXPR" or argument.text.startswith("{"):
        return f"{wanted.cpp}{argument.span}"
    if param.type.template == "c10::ArrayRef":
        view = wanted.cpp.replace("std::vector", "torch::headeronly::HeaderOnlyArrayRef", 1)
        return f"{view}({argument})"
    return f"static_cast<{wanted.cpp}>({argument})"


def is_symint_variant(function: Node | None, unit: Unit) -> bool:
    """An entry point `f_symint` that differs from its neighbour `f` only in taking SymInt."""
    if function is None or not function.name.endswith("_symint") or not function.in_project:
        return False
    has_plain_form = function.name.removesuffix("_symint") in unit.source(function.file).names
    body = function.definition
    dispatches = body is None or any(n.call and n.call.qualified == CALL for n in body.walk())
    return has_plain_form and dispatches and any("SymInt" in p.type.name for p in function.params)
