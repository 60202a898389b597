"""Compiles shader libraries and finds their kernels through the MPS shim.

This covers torch's `MetalShaderLibrary` and code that keeps its own library and pipelines. Each
source is compiled once per process. Failures still give null, so the code's own checks and
messages stay. The shim always compiles with torch's options, so fast math is lost and reported.

Before:

    library = [device newLibraryWithSource:source options:nil error:nil];
    id<MTLFunction> function = [library newFunctionWithName:@"fill"];
    return [device newComputePipelineStateWithFunction:function error:nil];

After:

    library = stable_compat::mps_new_library(source);
    AOTIMetalKernelFunctionHandle function = stable_compat::mps_new_function(library, "fill");
    return function;
"""

from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Name,
    Node,
    Unit,
    change,
    fix,
    keep,
    manual,
    on_call,
    on_name,
    remove,
    replace,
)
from migrator_rules.mps.reading import lookups
from migrator_rules.mps.reading.compile_macros import defines_for
from migrator_rules.mps.reading.objc import TORCH, Message, is_nil
from migrator_rules.mps.reading.shared_shader import shared_shaders
from migrator_rules.mps.reading.statements import after_effects, drop, effects
from migrator_rules.mps.reading.triggers import on_message, on_typed_call

_OPTIONS = (
    "the shader is now compiled with torch's options: the newest Metal version, and precise math "
    "unless PYTORCH_MPS_FAST_MATH=1 (Metal's default is fast math), so last bits may differ"
)
_SETTERS = (
    "setFastMathEnabled:",
    "setMathMode:",
    "setMathFloatingPointFunctions:",
    "setLanguageVersion:",
)
_ONE_SOURCE = "Build the final source text yourself, with any macros as #define lines."


@on_name("native::mps::MetalShaderLibrary", "native::mps::DynamicMetalShaderLibrary")
def library_class(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(name, "stable_compat::MpsShaderLibrary"))


@on_call(*(f"{library}::{library.rpartition('::')[2]}" for library in lookups.LIBRARIES))
def construction(call: Call, unit: Unit) -> Iterator[Finding]:
    if len(call.args) == 1:
        yield keep(call)
    else:
        yield manual(call, "the shim takes no template parameters or compile options", _ONE_SOURCE)


@on_typed_call(*lookups.LOOKUPS)
def lookup(call: Call, unit: Unit) -> Iterator[Finding]:
    if any(call.node in shader.lookups for shader in shared_shaders(unit)):
        yield keep(call)  # mps-shader-header rewrites it
    elif len(call.args) == 1:
        yield fix(replace(call, f"{call.receiver}.kernel({call.args[0]})"))
    else:
        yield manual(call, "the shim takes no template parameters", _ONE_SOURCE)


@on_call(f"{TORCH}scalarToMetalTypeString")
def type_name(call: Call, unit: Unit) -> Iterator[Finding]:
    taken = call.callee.params[0].type
    kind = "optional" if "optional" in taken.name else "tensor" if taken.is_tensor else "dtype"
    edit = replace(call.name_span or call, "stable_compat::metal_type_name")
    yield fix(edit, helpers=[f"metal_type_name.{kind}"])


@on_message(lookups.COMPILE)
def compile_source(message: Message, unit: Unit) -> Iterator[Finding]:
    source, options, error = message.args
    text = f"{defines} + {source}" if (defines := defines_for(options, unit)) else str(source)
    operands = text if is_nil(error) else f"{text}, {error}"
    call = f"stable_compat::mps_new_library({operands})"
    yield fix(
        replace(message.node, after_effects(message.receiver, after_effects(message.args[1], call)))
    )
    yield change(message.node, _OPTIONS)


@on_message(*_SETTERS)
def compile_option(message: Message, unit: Unit) -> Iterator[Finding]:
    choices = [ancestor for ancestor in message.node.ancestors() if _only_sets_options(ancestor)]
    outermost = next((choice for choice in reversed(choices) if choice.kind == "IF_STMT"), None)
    if outermost and outermost.statement:
        yield fix(remove(outermost.statement))
    else:
        yield fix(drop(message.node, unit, message.receiver))


def _only_sets_options(node: Node) -> bool:
    """True also of an `if` that picks the options by the version of macOS."""
    if node.kind == "IF_STMT":
        return not effects(node.children[0]) and all(map(_only_sets_options, node.children[1:]))
    if node.kind == "COMPOUND_STMT":
        return all(map(_only_sets_options, node.children))
    message = Message.of(node.children[0] if node.name == "=" else node)
    return message is not None and message.selector in _SETTERS and not effects(message.receiver)


@on_message(lookups.FIND)
def find_function(message: Message, unit: Unit) -> Iterator[Finding]:
    call = f"stable_compat::mps_new_function({message.receiver}, {message.args[0]})"
    yield fix(replace(message.node, call))


@on_message(lookups.MAKE_PIPELINE, "newComputePipelineStateWithFunction:options:reflection:error:")
def make_pipeline(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, after_effects(message.receiver, str(message.args[0]))))
