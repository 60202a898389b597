"""Ports `@try`, `@catch` and `@finally`.

The shim raises no Objective-C exception, and a handler for one never caught a C++ exception, so
such a handler goes. `@catch (...)` caught both kinds, and stays as `catch (...)`.

Before:

    @try {
      pipeline = make_pipeline();
    } @catch (NSException* exception) {
      pipeline = nil;
    }

After:

    pipeline = make_pipeline();
"""

import re
from collections.abc import Iterator

from migrator.api import CannotPort, Finding, Node, Unit, change, fix, on_node, replace, span_of
from migrator_rules.mps.reading.blocks import unwrapped
from migrator_rules.mps.reading.flow import scope_of

_UNREACHABLE = (
    "a handler for Objective-C exceptions is removed: the shim reports Metal's failures as a null "
    "kernel or library, or as a C++ exception"
)
_CATCHES_ALL = re.compile(r"@\s*catch\s*\(\s*\.\.\.")
_JUMPS = ("RETURN_STMT", "GOTO_STMT", "BREAK_STMT", "CONTINUE_STMT", "CXX_THROW_EXPR")


@on_node("OBJC_AT_TRY_STMT")
def try_statement(node: Node, unit: Unit) -> Iterator[Finding]:
    body, *clauses = node.children
    handlers = [clause for clause in clauses if clause.kind == "OBJC_AT_CATCH_STMT"]
    catch_all = next((clause for clause in handlers if _CATCHES_ALL.match(clause.text)), None)
    cleanup = next((clause.children[-1] for clause in clauses if clause not in handlers), None)
    if any(clause != catch_all for clause in handlers):
        yield change(node, _UNREACHABLE)
    if catch_all is None and cleanup is None:
        yield fix(unwrapped(node, span_of(node), body, unit))
        return
    shift = 2 if cleanup else 0
    text = span_of(body).shifted(shift)
    if catch_all:
        text = f"try {text} catch (...) {span_of(catch_all.children[-1]).shifted(shift)}"
    if cleanup:
        jumps = (part for part in cleanup.walk() if part.kind in _JUMPS)
        if any(scope_of(jump) == scope_of(node) for jump in jumps):
            raise CannotPort("this @finally may jump or throw", "Use a destructor for the cleanup.")
        guard = f"stable_compat::MpsFinally cleanup{{[&] {span_of(cleanup).shifted(shift)}}};"
        text = f"{{\n  {guard}\n  {text}\n}}"
    yield fix(replace(span_of(node), text))
