"""Unwraps `dispatch_sync` and `@autoreleasepool`, and ports commits and waits.

The shim enters the stream's queue and makes a pool itself, round the encoding. A block that changes
shared state still runs alone. Torch commits its command buffer when a result is needed; code that
waits for the GPU still does.

Before:

    dispatch_sync(stream->queue(), ^() {
      @autoreleasepool {
        encode();
      }
    });

After:

    encode();
"""

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Edit,
    Finding,
    Node,
    Span,
    Unit,
    fix,
    note,
    on_call,
    on_node,
    remove,
    replace,
    span_of,
)
from migrator_rules.mps.reading.flow import Flow, flow_of, is_local, scope_of
from migrator_rules.mps.reading.objc import CONTEXTS, Message, type_name
from migrator_rules.mps.reading.statements import after_effects, drop, effects, whole
from migrator_rules.mps.reading.triggers import on_message

_WAIT = "stable_compat::mps_synchronize()"
_COMMITS = "torch now decides when to commit this work; it still runs in order"
_INERT = ("MTLSize", "std::basic_string", "std::array", "std::vector", "at::Tensor")


@on_call("dispatch_sync", "at::*mps::dispatch_sync_with_rethrow")
def dispatch_sync(call: Call, unit: Unit) -> Iterator[Finding]:
    queue, block = call.args[0], call.args[1].bare
    if block.kind != "BLOCK_EXPR":
        return
    body = _body(block)
    returns = any(node.kind == "RETURN_STMT" and scope_of(node) == block for node in body.walk())
    statement = whole(call.node, unit)
    if _changes_shared_state(body, flow_of(unit)):
        yield fix(replace(call, after_effects(queue, f"stable_compat::mps_exclusive([&] {body})")))
    elif returns or effects(queue) or not statement:
        yield fix(replace(call, after_effects(queue, f"[&] {body}()")))
    else:
        yield fix(_unwrap(call.node, statement, body, unit))


@on_node("OBJC_AUTORELEASE_POOL_STMT")
def pool(node: Node, unit: Unit) -> Iterator[Finding]:
    yield fix(_unwrap(node, span_of(node), node.children[0], unit))


@on_call("dispatch_once")
def dispatch_once(call: Call, unit: Unit) -> Iterator[Finding]:
    flag, block = (each.bare for each in call.args)
    if flag.kind == "UNARY_OPERATOR" and block.kind == "BLOCK_EXPR":
        yield fix(replace(call, f"std::call_once({flag.children[0]}, [&] {_body(block)})"))


@on_call("torch::mps::commit", "torch::mps::synchronize", "at::mps::MPSStream::synchronize")
def commit_or_wait(call: Call, unit: Unit) -> Iterator[Finding]:
    how = call.args[0].bare.name if call.args else call.name
    if how in ("commit", "COMMIT", "COMMIT_AND_CONTINUE", "COMMIT_ADAPTIVE", "NONE"):
        yield fix(drop(call.node, unit, call.node))
        yield note(call, _COMMITS)
    else:
        yield fix(replace(call, after_effects(call.node, _WAIT)))


@on_call("at::mps::MPSStream::endKernelCoalescing")
def end_encoder(call: Call, unit: Unit) -> Iterator[Finding]:
    yield fix(drop(call.node, unit, call.node))


@on_message("commit", "waitUntilCompleted")
def command_buffer(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to in CONTEXTS and message.selector == "commit":
        yield fix(drop(message.node, unit, message.receiver))
        yield note(message.node, _COMMITS)
    elif message.to in CONTEXTS:
        yield fix(replace(message.node, after_effects(message.receiver, _WAIT)))


def _changes_shared_state(body: Node, flow: Flow) -> bool:
    """Whether the block may rely on the queue to keep other threads out, say of a cache."""
    for node in flow.reached_from(body):
        variable = (
            flow.variable(node) if node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") else None
        )
        if variable is None or variable.kind == "PARM_DECL" or is_local(variable):
            continue
        is_cache = re.search("map<|Dictionary", variable.type.name) and not variable.type.is_const
        is_written = any(write.node in node.ancestors() for write in flow.writes(variable))
        of_this = not node.children or node.children[0].kind == "CXX_THIS_EXPR"
        if is_cache or (is_written and (variable.kind == "VAR_DECL" or of_this)):
            return True
    return False


def _body(block: Node) -> Node:
    return next(node for node in block.walk() if node.kind == "COMPOUND_STMT")


def _unwrap(wrapper: Node, statement: Span, body: Node, unit: Unit) -> Edit:
    """The body in the statement's place, in braces only if its variables need a scope."""
    if not wrapper.statement or _needs_scope(wrapper, statement, body, unit):
        return replace(statement, str(body))
    braces = span_of(body)
    text = unit.text(braces)[1:-1]
    if not text.strip():
        return remove(statement)
    inner = Span(
        braces.path, braces.end - 1 - len(text.lstrip()), braces.start + 1 + len(text.rstrip())
    )
    source = unit.source(braces.path)
    if not _ends_its_line(statement, unit) or source.directive_at(inner.start):
        return replace(statement, str(body))
    shift = len(source.indent(statement.start)) - len(source.indent(inner.start))
    return replace(statement, inner.shifted(shift))


def _ends_its_line(statement: Span, unit: Unit) -> bool:
    """Code after the statement could land in a comment that ends the body."""
    source = unit.source(statement.path)
    rest = source.text[statement.end : source.line_end(statement.end)].strip()
    return not rest or rest.startswith("//")


def _needs_scope(wrapper: Node, statement: Span, body: Node, unit: Unit) -> bool:
    variables = [each for each in _declared(body) if type_name(each) not in CONTEXTS]
    if any(each.type.kind == "RECORD" and each.type.template not in _INERT for each in variables):
        return True  # its destructor may matter, as a lock's does
    function = wrapper.function.span if wrapper.function else None
    tokens = unit.piece(function).tokens if function else ()
    outside = {each.text for each in tokens if not statement.start <= each.start < statement.end}
    return not function or any(each.name in outside for each in _declared(body))


def _declared(body: Node) -> Iterator[Node]:
    """What the body declares, and what the wrappers directly in it may come to."""
    for statement in body.children:
        if statement.kind == "DECL_STMT":
            yield from statement.children
        elif statement.kind == "OBJC_AUTORELEASE_POOL_STMT":
            yield from _declared(statement.children[0])
        elif statement.bare.name.startswith("dispatch_sync"):
            blocks = (each for each in statement.walk() if each.kind == "BLOCK_EXPR")
            yield from (found for each in blocks for found in _declared(_body(each)))
