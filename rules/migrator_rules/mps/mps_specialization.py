"""Sets function constants and threadgroup memory sizes through macros put before the shader.

The shim can set neither. The shader is rewritten to read them from macros, and is compiled once
for each set of values.

Before:

    MTLFunctionConstantValues* values = [[MTLFunctionConstantValues alloc] init];
    [values setConstantValue:&negate type:MTLDataTypeBool atIndex:0];
    function = [library newFunctionWithName:@"scale" constantValues:values error:&error];

After:

    stable_compat::MpsConstants values = stable_compat::MpsConstants();
    values.set<bool>(0, &negate);
    function = stable_compat::mps_specialize(library, values.defines(), "scale", &error);
"""

from collections.abc import Iterator

from migrator.api import CannotPort, Fact, Finding, Node, Unit, change, fix, replace, span_of
from migrator.api.metal import constant_indices
from migrator_rules.mps.moves import NeedsSpecializing
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.lookups import FIND_SPECIALIZED
from migrator_rules.mps.reading.objc import Message, is_nil, uncast
from migrator_rules.mps.reading.sources import source_texts
from migrator_rules.mps.reading.steps import SIZES_MEMORY
from migrator_rules.mps.reading.texts import texts
from migrator_rules.mps.reading.triggers import on_message

_TYPES = {
    "MTLDataTypeBool": "bool",
    "MTLDataTypeFloat": "float",
    "MTLDataTypeChar": "int8_t",
    "MTLDataTypeUChar": "uint8_t",
    "MTLDataTypeShort": "int16_t",
    "MTLDataTypeUShort": "uint16_t",
    "MTLDataTypeInt": "int32_t",
    "MTLDataTypeUInt": "uint32_t",
    "MTLDataTypeLong": "int64_t",
    "MTLDataTypeULong": "uint64_t",
}
_RECOMPILED = (
    "the shader is compiled again for each new size of threadgroup memory and each new set of "
    "function constants, so the first call with one is slower"
)
_AS_ARGUMENT = "Pass the value to the kernel as an argument."


@on_message("new", "init")
def created(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to == "MTLFunctionConstantValues *":
        yield fix(replace(message.node, "stable_compat::MpsConstants()"))


@on_message("setConstantValue:type:atIndex:", "setConstantValue:type:withName:")
def set_value(message: Message, unit: Unit) -> Iterator[Finding]:
    value, data_type, key = message.args
    if (type_name := _TYPES.get(uncast(data_type).name)) is None:
        raise CannotPort("this constant is not spelled as a bool, integer or float", _AS_ARGUMENT)
    index = str(key) if message.selector.endswith("atIndex:") else _index_named(key, unit)
    yield fix(replace(message.node, f"{message.receiver}.set<{type_name}>({index}, {value})"))


def _index_named(key: Node, unit: Unit) -> str:
    declared = [constant_indices(text) for text in source_texts(unit) or ()]
    names = texts(flow_of(unit), key, {})
    indices = {table[name] for table in declared for name in names if name in table}
    if len(names) != 1 or len(indices) != 1 or not min(indices).isdecimal():
        raise CannotPort("the shader gives no one index for this name", "Set it with atIndex:.")
    return min(indices)


@on_message(FIND_SPECIALIZED)
def find_function(message: Message, unit: Unit) -> Iterator[Finding | Fact]:
    name, values, error = message.args
    operands = f"{message.receiver}, {values}.defines(), {name}"
    operands += "" if is_nil(error) else f", {error}"
    yield fix(replace(message.node, f"stable_compat::mps_specialize({operands})"))
    yield from _needs_specializing(message, unit)


@on_message(SIZES_MEMORY)
def size_memory(message: Message, unit: Unit) -> Iterator[Finding | Fact]:
    """`mps-encoder` rewrites this message."""
    yield from _needs_specializing(message, unit)


def _needs_specializing(message: Message, unit: Unit) -> Iterator[Finding | Fact]:
    place = span_of(message.node)
    yield Fact(NeedsSpecializing(unit.path, place), place)
    yield change(place, _RECOMPILED)
