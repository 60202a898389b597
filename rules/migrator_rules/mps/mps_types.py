"""Gives Metal's and Foundation's types, constants and headers their plain C++ forms.

A pipeline and a function both become the shim's kernel handle, and a buffer an `MpsBuffer`.
`NSUInteger` becomes `size_t`, which is the same type on a Mac, so overloads resolve as before.

Before:

    static std::vector<id<MTLComputePipelineState>> pipelines;
    MTLSize grid = MTLSizeMake(x.size(0), ...);

After:

    static std::vector<AOTIMetalKernelFunctionHandle> pipelines;
    stable_compat::MpsSize grid = stable_compat::MpsSize(x.size(0), ...);
"""

from collections.abc import Iterator

from migrator.api import (
    Finding,
    Macro,
    Name,
    Node,
    Span,
    Unit,
    fix,
    on_macro,
    on_name,
    on_node,
    on_text,
    remove,
    replace,
)
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import COMPLETED, FAILED, FRAMEWORKS

_CONTEXT = "stable_compat::MpsContext"
_OLDEST_MACOS = 14  # that torch 2.14 runs MPS on
_PROTOCOLS = {
    "MTLComputePipelineState": "AOTIMetalKernelFunctionHandle",
    "MTLFunction": "AOTIMetalKernelFunctionHandle",
    "MTLLibrary": "AOTIMetalShaderLibraryHandle",
    "MTLBuffer": "stable_compat::MpsBuffer",
    "MTLComputeCommandEncoder": "stable_compat::MpsComputeEncoder",
    "MTLBlitCommandEncoder": _CONTEXT,
    "MTLDevice": _CONTEXT,
    "MTLCommandQueue": _CONTEXT,
    "MTLCommandBuffer": _CONTEXT,
}
_POINTERS = {
    "NSString": "std::string",
    "NSURL": "std::string",
    "NSFileManager": _CONTEXT,
    "NSBundle": _CONTEXT,
    "MTLFunctionConstantValues": "stable_compat::MpsConstants",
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
    "NSRange": "stable_compat::MpsRange",
    "MTLCommandBufferStatus": "int",
    "MTLCommandBufferStatusCompleted": COMPLETED,
    "MTLCommandBufferStatusError": FAILED,
    **dict.fromkeys(
        ("__block", "__bridge", "__strong", "__autoreleasing", "__unsafe_unretained"), ""
    ),
}


def _is_apples(word: Macro, unit: Unit) -> bool:
    """Not so in plain C++, or where the project gives the word a meaning of its own."""
    run, at = unit.source(word.anchor.path).locate(word.anchor.start)
    if unit.language != "objective-c++" or run.text(at - 1) in (".", "->", "::"):
        return False
    is_own = word.name in unit.defines or (word.anchor.path, word.anchor.end) in unit.coverage.own
    return not is_own and all(variable.name != word.name for variable in flow_of(unit).variables)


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
        space = " " * (run.is_name(at + 2) and run.tokens[at + 2].start == span.end)
        yield fix(replace(span, _PROTOCOLS[macro.name] + space))


@on_macro("available")
def availability(macro: Macro, unit: Unit) -> Iterator[Finding]:
    """`@available` is true of a macOS that the MPS backend needs anyway."""
    run, at = unit.source(macro.anchor.path).locate(macro.anchor.start)
    words = [run.text(index) for index in range(at + 2, run.skip(at + 1))]
    if run.text(at - 1) == "@" and "macOS" in words:
        major, *rest = map(int, words[words.index("macOS") + 1].split("."))
        if major < _OLDEST_MACOS or (major == _OLDEST_MACOS and not any(rest)):
            whole = Span(
                macro.anchor.path, run.tokens[at - 1].start, run.tokens[run.skip(at + 1)].end
            )
            yield fix(replace(whole, "true"))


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
        for line in unit.source(path).includes:
            if FRAMEWORKS.match(line.header):
                yield fix(remove(Span(path, line.start, line.end)))


@on_node("USING_DIRECTIVE")
def using_from_inside(node: Node, unit: Unit) -> Iterator[Finding]:
    """`using namespace mps;` in a namespace of torch's that the project has opened itself."""
    target = node.children[-1].declaration if node.children else None
    if target and target.qualified in ("at::mps", "at::native::mps") and node.statement:
        has_own = (n for n in flow_of(unit).nodes if n.kind == "NAMESPACE" and n.name == "mps")
        if not any(len(namespace.children) > 1 for namespace in has_own):
            yield fix(remove(node.statement), preference=1)


@on_name("mps", "mps::*", "native::mps", "native::mps::*")
def using(name: Name, unit: Unit) -> Iterator[Finding]:
    """Each use of these names is rewritten in full, so nothing needs to bring them into scope."""
    if name.before in ("using", "using namespace"):
        yield fix(remove(name.statement), preference=1)
