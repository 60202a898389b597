"""Unwraps `dispatch_sync` and `@autoreleasepool`, and ports commits and waits.

The shim enters the stream's queue and makes a pool itself. A block that changes shared state, or is
`@synchronized`, still runs alone. Torch commits its command buffer when a result is needed; code
that waits for the GPU still does.

Before:

    dispatch_sync(getCurrentMPSStream()->queue(), ^{
      cache[key] = 1;
    });
    getCurrentMPSStream()->synchronize(SyncType::COMMIT_AND_WAIT);

After:

    stable_compat::mps_exclusive([&] {
      cache[key] = 1;
    });
    stable_compat::mps_synchronize();
"""

import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Macro,
    Node,
    Unit,
    change,
    fix,
    note,
    on_call,
    on_macro,
    on_node,
    replace,
    span_of,
)
from migrator_rules.mps.reading.blocks import body_of, unwrapped
from migrator_rules.mps.reading.flow import (
    ValueFlow,
    flow_of,
    is_exported,
    is_local,
    scope_of,
    user_of,
)
from migrator_rules.mps.reading.lookups import LIBRARIES
from migrator_rules.mps.reading.objc import COMPLETED, CONTEXTS, Message
from migrator_rules.mps.reading.statements import after_effects, drop, effects, whole
from migrator_rules.mps.reading.triggers import on_message

_WAIT = "stable_compat::mps_synchronize()"
_COMMITS = "torch now decides when to commit this work; it still runs in order"
_NO_STATUS = "a command buffer's status is no longer checked: the shim does not show it"


@on_call("dispatch_sync", "at::*mps::dispatch_sync_with_rethrow")
def dispatch_sync(call: Call, unit: Unit) -> Iterator[Finding]:
    queue, block = call.args[0], call.args[1].bare
    if block.kind != "BLOCK_EXPR":  # what a block from elsewhere changes is not known
        yield fix(replace(call, after_effects(queue, f"stable_compat::mps_exclusive({block})")))
        return
    body = body_of(block)
    returns = any(node.kind == "RETURN_STMT" and scope_of(node) == block for node in body.walk())
    statement = whole(call.node, unit)
    if _changes_shared_state(body, flow_of(unit)):
        yield fix(replace(call, after_effects(queue, f"stable_compat::mps_exclusive([&] {body})")))
    elif returns or effects(queue) or not statement:
        yield fix(replace(call, after_effects(queue, f"[&] {body}()")))
    else:
        yield fix(unwrapped(call.node, statement, body, unit))


@on_macro("dispatch_sync_with_rethrow")
def for_another_torch(macro: Macro, unit: Unit) -> Iterator[Finding]:
    """Torch has moved this function, so code may name it where the installed one has none."""
    is_typed = (macro.anchor.path, macro.anchor.start) in unit.coverage.typed
    if (
        len(macro.args) == 2
        and not is_typed
        and unit.source(macro.anchor.path).branches_at(macro.anchor.start)
    ):
        run, at = unit.source(macro.anchor.path).locate(macro.anchor.start)
        call = macro.span._replace(start=run.tokens[run.name_start(at)].start)
        yield fix(replace(call, f"stable_compat::mps_exclusive({macro.args[1]})"))


@on_node("BLOCK_EXPR")
def block_argument(block: Node, unit: Unit) -> Iterator[Finding]:
    """A block for a function of the project's that only calls it becomes a lambda."""
    flow, (outer, user) = flow_of(unit), user_of(block)
    function = flow.body(user.call) if user and user.call else None
    pairs = (
        zip(function.params, user.call.args, strict=False)
        if function and user and user.call
        else ()
    )
    if any(arg == outer and _is_only_called(param, flow) for param, arg in pairs):
        run, caret = unit.source(span_of(block).path).locate(span_of(block).start)
        yield fix(replace(span_of(block)._replace(end=run.tokens[caret].end), "[&]"))


@on_node("PARM_DECL")
def block_parameter(param: Node, unit: Unit) -> Iterator[Finding]:
    if param.type.kind == "BLOCKPOINTER" and _is_only_called(param, flow_of(unit)):
        found = re.fullmatch(r"(.*?)\(\s*\^\s*\w+\s*\)\s*(\(.*\))", param.text, re.DOTALL)
        start, end = span_of(param).start, span_of(param).end
        signature = "void()"
        if found:
            result = span_of(param)._replace(end=start + len(found[1].rstrip()))
            signature = f"{result}{span_of(param)._replace(start=end - len(found[2]))}"
        if found or "dispatch_block_t" in param.text:
            yield fix(replace(span_of(param), f"const std::function<{signature}>& {param.name}"))


def _is_only_called(param: Node, flow: ValueFlow) -> bool:
    """Whether the parameter's block has run by the time that its function returns."""
    spelled = param.span and re.search(r"\^|dispatch_block_t", param.text)
    users = ((use.outermost, user_of(use)[1]) for use in flow.uses(param))
    return bool(spelled and param.parent and not is_exported(param.parent)) and all(
        user is not None
        and user.kind == "CALL_EXPR"
        and (user.children[0] == use or user.name.startswith("dispatch_sync"))
        for use, user in users
    )


@on_node("OBJC_AUTORELEASE_POOL_STMT")
def pool(node: Node, unit: Unit) -> Iterator[Finding]:
    yield fix(unwrapped(node, span_of(node), node.children[0], unit))


@on_node("OBJC_AT_SYNCHRONIZED_STMT")
def synchronized(node: Node, unit: Unit) -> Iterator[Finding]:
    lock, body = node.children
    opened = span_of(node)._replace(end=span_of(body).start + 1)
    first = span_of(body.children[0]).start if body.children else opened.start
    source = unit.source(opened.path)
    step = source.indent(first).removeprefix(source.indent(opened.start))
    kept = "".join(f"{step}(void){effect};\n" for effect in effects(lock))
    guard = "std::lock_guard<std::recursive_mutex> synchronized(stable_compat::mps_synchronized());"
    yield fix(replace(opened, f"{{\n{kept}{step}{guard}"))


@on_call("dispatch_once")
def dispatch_once(call: Call, unit: Unit) -> Iterator[Finding]:
    flag, block = (arg.bare for arg in call.args)
    if flag.kind == "UNARY_OPERATOR" and block.kind == "BLOCK_EXPR":
        yield fix(replace(call, f"std::call_once({flag.children[0]}, [&] {body_of(block)})"))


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


@on_message("status", "error")
def outcome(message: Message, unit: Unit) -> Iterator[Finding]:
    """The work is taken to have completed, as it is for torch's own ops."""
    if message.to in CONTEXTS:
        value = "(const char*)nullptr" if message.selector == "error" else COMPLETED
        yield fix(replace(message.node, after_effects(message.receiver, value)))
        yield change(message.node, _NO_STATUS)


def _changes_shared_state(body: Node, flow: ValueFlow) -> bool:
    """Whether the block may rely on the queue to keep other threads out, say of a cache."""
    for node in flow.reached_from(body):
        variable = (
            flow.variable(node) if node.kind in ("DECL_REF_EXPR", "MEMBER_REF_EXPR") else None
        )
        if variable is None or variable.kind == "PARM_DECL" or is_local(variable):
            continue
        if variable.type.name in LIBRARIES:
            continue  # Its port has a lock of its own.
        is_cache = re.search("map<|Dictionary", variable.type.name) and not variable.type.is_const
        is_written = any(write.node in node.ancestors() for write in flow.writes(variable))
        of_this = not node.children or node.children[0].kind == "CXX_THIS_EXPR"
        if is_cache or (is_written and (variable.kind == "VAR_DECL" or of_this)):
            return True
    return False
