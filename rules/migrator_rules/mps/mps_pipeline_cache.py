"""Turns an `NSMutableDictionary` of pipelines, libraries or buffers by name into a C++ map.

A missing key reads as null in both.

Before:

    static NSMutableDictionary<NSString*, id<MTLFunction>>* cache = ...
    return cache[name];

After:

    static std::map<std::string, AOTIMetalKernelFunctionHandle>* cache = ...
    return (*cache)[name];
"""

import re
from collections.abc import Iterator

from migrator.api import Finding, Macro, Node, Unit, fix, on_macro, on_unit, replace
from migrator_rules.mps.reading.flow import flow_of, user_of
from migrator_rules.mps.reading.objc import Message, type_name
from migrator_rules.mps.reading.triggers import on_message

_CACHE = re.compile(
    r"NSMutableDictionary<NSString \*,id<MTL(Buffer|Function|Library|ComputePipe\w+)>> \*"
)
_VALUES = {"Library": "AOTIMetalShaderLibraryHandle", "Buffer": "stable_compat::MpsBuffer"}


def _value_type(node: Node) -> str:
    found = _CACHE.fullmatch(type_name(node))
    return _VALUES.get(found[1], "AOTIMetalKernelFunctionHandle") if found else ""


@on_macro("NSMutableDictionary")
def declared(macro: Macro, unit: Unit) -> Iterator[Finding]:
    run, at = unit.source(macro.anchor.path).locate(macro.anchor.start)
    if (run.text(at + 1), run.text(at + 2)) == ("<", "NSString"):
        yield fix(replace(macro.anchor, "std::map"))


@on_message("new", "init", "dictionary")
def created(message: Message, unit: Unit) -> Iterator[Finding]:
    _, user = user_of(message.node)
    if message.to.startswith("NSMutableDictionary") and user and (value := _value_type(user)):
        yield fix(replace(message.node, f"new std::map<std::string, {value}>"))


@on_message("objectForKey:", "setObject:forKey:")
def by_message(message: Message, unit: Unit) -> Iterator[Finding]:
    if _value_type(message.receiver):
        entry = f"(*{message.receiver})[{message.args[-1]}]"
        stored = f"{entry} = {message.args[0]}" if len(message.args) == 2 else entry
        yield fix(replace(message.node, stored))


@on_unit()
def by_subscript(unit: Unit) -> Iterator[Finding]:
    for node in flow_of(unit).nodes if unit.language == "objective-c++" else ():
        if node.kind == "UNEXPOSED_EXPR" and len(node.children) == 2:
            cache, key = node.children
            if _value_type(cache):
                yield fix(replace(node, f"(*{cache})[{key}]"))
