"""Calls an op from C++ through the stable dispatcher.

Each argument is converted to the type of the schema, since the stable call checks none.

Before:

    static auto op = c10::Dispatcher::singleton()
                         .findSchemaOrThrow("fixture::scale", "")
                         .typed<decltype(scale)>();
    return op.call(x, factor);

After:

    return stable_compat::call_op<torch::stable::Tensor>("fixture::scale", "", x, factor);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, CannotPort, Finding, Node, Unit, fix, on_call, remove, replace
from migrator_rules.registration.boundary import boxed, boxed_results, refusing

CALL = "c10::TypedOperatorHandle::call"
_BY_HAND = "Call the op with torch_call_dispatcher, or from Python."


@on_call(CALL)
@refusing
def dispatcher_call(call: Call, unit: Unit) -> Iterator[Finding]:
    if is_symint_variant(call.node.function, unit):
        return
    lookup, variables = _lookup(call.receiver)
    results = boxed_results(call.callee.result)
    if call.callee.result.is_reference and call.node.statement is None:
        raise CannotPort(
            "the op's result is used as a reference, and the stable dispatcher returns a value",
            "Call the op in a statement of its own, and use the tensor that it wrote.",
        )
    types = f"<{', '.join(result.cpp for result in results)}>" if results else ""
    passed = map(_as_in_schema, call.args, call.callee.params)
    arguments = ", ".join([*(f"{argument}" for argument in lookup.args), *passed])
    edits = [remove(variable.statement) for variable in variables if variable.statement]
    yield fix(replace(call, f"stable_compat::call_op{types}({arguments})"), *edits)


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
