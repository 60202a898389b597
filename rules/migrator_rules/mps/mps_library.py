"""Compiles shader libraries and finds their kernels through the MPS shim.

This covers torch's `MetalShaderLibrary` and code that keeps its own library and pipelines. Each
source is compiled once per process. Failures still give null, so the code's own checks and
messages stay. The shim always compiles with torch's options, so fast math is lost and reported.

Before:

    library = [device newLibraryWithSource:source options:nil error:&error];
    id<MTLFunction> function = [library newFunctionWithName:@"scale"];
    pipeline = [device newComputePipelineStateWithFunction:function error:&error];

After:

    library = stable_compat::mps_compile(source, &error);
    AOTIMetalKernelFunctionHandle function = stable_compat::mps_find_kernel(library, "scale");
    pipeline = function;
"""

from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Name,
    Unit,
    change,
    fix,
    keep,
    manual,
    on_call,
    on_name,
    replace,
)
from migrator_rules.mps.reading import kernels
from migrator_rules.mps.reading.objc import TORCH, Message, is_nil, on_message, on_typed_call
from migrator_rules.mps.reading.shared_shader import shared_shaders
from migrator_rules.mps.reading.statements import after_effects, drop

_OPTIONS = (
    "the shader is now compiled with torch's options: the newest Metal version, and precise math "
    "unless PYTORCH_MPS_FAST_MATH=1 (Metal's default is fast math), so last bits may differ"
)
_ONE_SOURCE = "Build the final source text yourself, with any macros as #define lines."


@on_name("native::mps::MetalShaderLibrary", "native::mps::DynamicMetalShaderLibrary")
def library_class(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(name, "stable_compat::MpsLibrary"))


@on_call(*(f"{each}::{each.rpartition('::')[2]}" for each in kernels.LIBRARIES))
def construction(call: Call, unit: Unit) -> Iterator[Finding]:
    if len(call.args) == 1:
        yield keep(call)
    else:
        yield manual(call, "the shim takes no template parameters or compile options", _ONE_SOURCE)


@on_typed_call(*kernels.LOOKUPS)
def lookup(call: Call, unit: Unit) -> Iterator[Finding]:
    if any(call.node in shader.lookups for shader in shared_shaders(unit)):
        yield keep(call)  # mps-shader-header rewrites it
    elif len(call.args) == 1:
        yield fix(replace(call, f"{call.receiver}.kernel({call.args[0]})"))
    else:
        yield manual(call, "the shim takes no template parameters", _ONE_SOURCE)


@on_call(f"{TORCH}scalarToMetalTypeString")
def type_name(call: Call, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(call.name_span or call, "stable_compat::metal_type_name"))


@on_message(kernels.COMPILE)
def compile_source(message: Message, unit: Unit) -> Iterator[Finding]:
    source, _, error = message.args
    operands = str(source) if is_nil(error) else f"{source}, {error}"
    call = f"stable_compat::mps_compile({operands})"
    yield fix(
        replace(message.node, after_effects(message.receiver, after_effects(message.args[1], call)))
    )
    yield change(message.node, _OPTIONS)


@on_message(
    "setFastMathEnabled:", "setMathMode:", "setMathFloatingPointFunctions:", "setLanguageVersion:"
)
def compile_option(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(drop(message.node, unit, message.receiver))


@on_message(kernels.FIND)
def find_function(message: Message, unit: Unit) -> Iterator[Finding]:
    call = f"stable_compat::mps_find_kernel({message.receiver}, {message.args[0]})"
    yield fix(replace(message.node, call))


@on_message(kernels.MAKE_PIPELINE)
def make_pipeline(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, after_effects(message.receiver, str(message.args[0]))))
