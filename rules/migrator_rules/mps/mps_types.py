"""Gives Metal's and Foundation's types, constants and headers their plain C++ forms.

A pipeline and a function both become the shim's kernel handle, and a buffer becomes its tensor.
`NSUInteger` becomes `size_t`, which is the same type on a Mac, so overloads resolve as before.

Before:

    id<MTLComputePipelineState> pipeline = nil;
    MTLSize grid = MTLSizeMake(n, 1, 1);

After:

    AOTIMetalKernelFunctionHandle pipeline = nullptr;
    stable_compat::MpsSize grid = stable_compat::MpsSize(n, 1, 1);
"""

from collections.abc import Iterator

from migrator.api import (
    Finding,
    Macro,
    Name,
    Span,
    Unit,
    fix,
    on_macro,
    on_name,
    on_text,
    remove,
    replace,
)
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import FRAMEWORKS

_CONTEXT = "stable_compat::MpsContext"
_PROTOCOLS = {
    "MTLComputePipelineState": "AOTIMetalKernelFunctionHandle",
    "MTLFunction": "AOTIMetalKernelFunctionHandle",
    "MTLLibrary": "AOTIMetalShaderLibraryHandle",
    "MTLBuffer": "torch::stable::Tensor",
    "MTLComputeCommandEncoder": "stable_compat::MpsEncoder&",
    "MTLDevice": _CONTEXT,
    "MTLCommandQueue": _CONTEXT,
    "MTLCommandBuffer": _CONTEXT,
}
_POINTERS = {
    "NSString": "std::string",
    "NSError": "const char*",
    "MTLCompileOptions": _CONTEXT,
    "MPSCommandBuffer": _CONTEXT,
}
_WORDS = {
    "NSUInteger": "size_t",
    "NSInteger": "long",
    "BOOL": "bool",
    "YES": "true",
    "NO": "false",
    "nil": "nullptr",
    "MTLSize": "stable_compat::MpsSize",
    "MTLSizeMake": "stable_compat::MpsSize",
    "dispatch_queue_t": _CONTEXT,
    "dispatch_once_t": "std::once_flag",
    "__block": "",
}


def _is_apples(word: Macro, unit: Unit) -> bool:
    """Not so in plain C++, or where the project gives the word a meaning of its own."""
    run, at = unit.source(word.anchor.path).locate(word.anchor.start)
    if unit.language != "objective-c++" or run.text(at - 1) in (".", "->", "::"):
        return False
    is_own = word.name in unit.defines or (word.anchor.path, word.anchor.end) in unit.coverage.own
    return not is_own and all(each.name != word.name for each in flow_of(unit).variables)


@on_macro(*_WORDS)
def word(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if _is_apples(macro, unit):
        yield fix(replace(macro.anchor, _WORDS[macro.name]), preference=-1)


@on_macro(*_POINTERS)
def class_pointer(macro: Macro, unit: Unit) -> Iterator[Finding]:
    run, at = unit.source(macro.anchor.path).locate(macro.anchor.start)
    if run.text(at + 1) == "*" and _is_apples(macro, unit):
        star = run.tokens[at + 1]
        space = " " * (run.is_name(at + 2) and run.tokens[at + 2].start == star.end)
        yield fix(replace(macro.anchor._replace(end=star.end), _POINTERS[macro.name] + space))


@on_macro(*_PROTOCOLS)
def protocol(macro: Macro, unit: Unit) -> Iterator[Finding]:
    run, at = unit.source(macro.anchor.path).locate(macro.anchor.start)
    if (run.text(at - 2), run.text(at - 1), run.text(at + 1)[:1]) == ("id", "<", ">"):
        span = Span(macro.anchor.path, run.tokens[at - 2].start, run.tokens[at + 1].start + 1)
        name = _PROTOCOLS[macro.name]
        yield fix(replace(span, name.rstrip("&") if run.text(at + 2) == "&" else name))


@on_macro("MIN", "MAX")
def least_or_greatest(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if len(macro.args) == 2 and _is_apples(macro, unit):
        place = (macro.anchor.path, macro.anchor.start)
        choices = (node for node in flow_of(unit).nodes if node.kind == "CONDITIONAL_OPERATOR")
        for node in choices:
            if unit.tree.expanded(node.cursor.extent.start) == place:
                name = "size_t" if node.type.kind == "ULONG" else node.type.name
                yield fix(replace(macro.anchor, f"std::{macro.name.lower()}<{name}>"))


@on_text()
def framework_headers(unit: Unit) -> Iterator[Finding]:
    for path in unit.files if unit.language == "objective-c++" else ():
        for each in unit.source(path).includes:
            if FRAMEWORKS.match(each.header):
                yield fix(remove(Span(path, each.start, each.end)))


@on_name("mps", "mps::*", "native::mps", "native::mps::*")
def using(name: Name, unit: Unit) -> Iterator[Finding]:
    """Each use of these names is rewritten in full, so nothing needs to bring them into scope."""
    if name.before in ("using", "using namespace"):
        yield fix(remove(name.statement), preference=1)
