"""Writes the legacy C++ call of an ATen overload, and packs arguments for fixtures/reader.h."""

import itertools
import re
from dataclasses import dataclass, field
from functools import cache, cached_property

import torch

from migrator.core.release import DEFAULT_FLOOR
from migrator.cpp.parse.toolchain import find_toolchain
from migrator.cpp.surface import offered
from migrator_rules.aten.ops import reach
from migrator_rules.aten.ops.cpp_types import OPTIONS
from migrator_rules.aten.ops.form import OPTION_FIELDS, forms
from migrator_rules.aten.ops.schema import Schema, catalog
from migrator_rules.aten.ops.wrapper import wrap

INCLUDE = find_toolchain().include
CATALOG = catalog(INCLUDE)
LAYOUTS = [torch.strided, torch.sparse_coo, torch.sparse_csr]
FORMATS = [
    *(torch.contiguous_format, torch.preserve_format),
    *(torch.channels_last, torch.channels_last_3d),
]
INDEX_LIST_LENGTH = 2  # a `Tensor?[]` is written as a braced list, so its length is fixed
# Overloads that ATen's own C++ cannot tell from another once their defaults are left out.
AMBIGUOUS_IF_SHORT = re.compile(r"(bernoulli|normal)\.\w*out|\w+_like\.\w*generator\w*out|stft")

# For each schema type: its legacy C++ type, and the method of Reader that reads it.
READERS = {
    "Tensor": ("at::Tensor", "tensor"),
    "Tensor[]": ("Tensors", "tensors"),
    "int": ("int64_t", "integer"),
    "int[]": ("at::IntArrayRef", "integers"),
    "float": ("double", "real"),
    "float[]": ("at::ArrayRef<double>", "reals"),
    "bool": ("bool", "flag"),
    "str": ("std::string_view", "text"),
    "Scalar": ("at::Scalar", "number"),
    "ScalarType": ("at::ScalarType", "dtype"),
    "Layout": ("at::Layout", "layout"),
    "MemoryFormat": ("at::MemoryFormat", "format"),
    "Device": ("at::Device", "device"),
    OPTIONS: ("at::TensorOptions", "options"),
}
# The words of lowerings.toml for any number of one kind, with the schema type that carries it.
NUMBER_KINDS = {"integer": "int", "floating": "float"}


@dataclass
class Case:
    schema: Schema
    literals: dict = field(default_factory=dict)  # Scalars that the call spells in a known way

    @cached_property
    def form(self):
        return next(forms(self.schema, CATALOG))

    @property
    def name(self):
        spelled = ",".join(f"{name}={value}" for name, value in self.literals.items())
        return self.schema.key + (f"({spelled})" if spelled else "")

    @cached_property
    def _required(self):
        """The parameters of the shortest call, which tests the wrapper's own defaults."""
        parameters = self.form.parameters
        if AMBIGUOUS_IF_SHORT.fullmatch(self.schema.key):
            return parameters
        needed = [
            at
            for at, parameter in enumerate(parameters)
            if parameter.default is None or parameter.name in self.literals
        ]
        return parameters[: max(needed, default=-1) + 1]

    def _type(self, parameter):
        """The schema type that is read for the parameter; None if the call spells its value."""
        if parameter.name in self.literals:
            return NUMBER_KINDS.get(self.literals[parameter.name])
        return None if parameter.type == "Generator?" else parameter.type

    def _spelled(self, parameter):
        if parameter.type == "Tensor?[]":
            return (
                "{" + ", ".join(f"{parameter.name}_[{n}]" for n in range(INDEX_LIST_LENGTH)) + "}"
            )
        if self._type(parameter):
            return f"{parameter.name}_"
        value = self.literals.get(parameter.name, "none")
        if value == "none":
            return "std::nullopt"
        return f"std::optional<at::Scalar>({value})" if self._needs_type(parameter) else str(value)

    def _needs_type(self, parameter):
        """Whether a bare number would select an overload that takes a bool."""
        return parameter.name == "correction"

    def _call(self, parameters):
        arguments = {parameter.name: self._spelled(parameter) for parameter in parameters}
        if _is_function(self.schema):
            return f"at::{self.form.name}({', '.join(arguments.values())})"
        return f"{arguments.pop('self')}.{self.form.name}({', '.join(arguments.values())})"

    def _returned(self, parameters):
        call = self._call(parameters)
        return f"return listed({call});" if self.schema.returns else f"{{ {call}; return {{}}; }}"

    def source(self, function):
        """One line of C++, so that the report's line tells which case a finding is about."""
        read = [(parameter.name, self._type(parameter)) for parameter in self.form.parameters]
        statements = [_declaration(f"{name}_", kind) for name, kind in read if kind]
        if self._required != self.form.parameters:
            statements.append(f"if (in.flag()) {self._returned(self._required)}")
        statements.append(self._returned(self.form.parameters))
        return f"Tensors {function}(Reader& in) {{ {' '.join(statements)} }}"

    def pack(self, arguments):
        """The four lists that Reader takes."""
        packed, values = _Packed(), {**defaults(self.schema), **arguments}
        for parameter in self.form.parameters:
            if parameter.type == OPTIONS:
                for name, kind in zip(OPTION_FIELDS, _OPTION_TYPES, strict=True):
                    packed.add(kind, values[name])
            elif kind := self._type(parameter):
                packed.add(kind, values[parameter.name])
        required = {parameter.name for parameter in self._required}
        required.update(OPTION_FIELDS if "options" in required else ())
        packed.add("bool", required.issuperset(arguments))
        return packed.tensors, packed.integers, packed.reals, packed.text


_OPTION_TYPES = ("ScalarType?", "Layout?", "Device?", "bool?")


class _Packed:
    def __init__(self):
        self.tensors, self.integers, self.reals, self.text = [], [], [], ""

    def add(self, kind, value):
        if kind.endswith("?"):
            self.add("bool", value is not None)
            if value is not None:
                self.add(kind[:-1], value)
        elif kind.endswith("[]"):
            self.integers += [len(value)] * (kind != "Tensor?[]")
            for element in value:
                self.add(kind[:-2], element)
        elif kind == "Scalar":
            self._add_number(value)
        elif kind in ("Tensor", "ScalarType"):
            self.tensors.append(value if kind == "Tensor" else torch.empty(0, dtype=value))
        elif kind in ("str", "Device"):
            self.integers.append(len(str(value)))
            self.text += str(value)
        elif kind == "float":
            self.reals.append(float(value))
        else:
            choices = {"Layout": LAYOUTS, "MemoryFormat": FORMATS}.get(kind)
            self.integers.append(choices.index(value) if choices else int(value))

    def _add_number(self, number):
        self.integers.append([bool, int, float, complex].index(type(number)))
        if isinstance(number, int):
            self.integers.append(int(number))
        else:
            self.reals += [number.real, number.imag][: 1 + isinstance(number, complex)]


def _declaration(name, kind):
    if kind == "Tensor?[]":
        reads = ", ".join([_read("Tensor?")] * INDEX_LIST_LENGTH)
        return f"std::optional<at::Tensor> {name}[] = {{{reads}}};"
    return f"auto {name} = {_read(kind)};"


def _read(kind):
    cpp, method = READERS[kind.removesuffix("?")]
    if not kind.endswith("?"):
        return f"in.{method}()"
    optional = "at::OptionalIntArrayRef" if kind == "int[]?" else f"std::optional<{cpp}>"
    return f"in.flag() ? {optional}(in.{method}()) : std::nullopt"


def _is_function(schema):
    header = INCLUDE / "ATen/ops" / f"{re.sub(r'^__i?|__$|(?<=[^_])_$', '', schema.name)}.h"
    return header.exists() and f"// aten::{schema.key}(" in header.read_text()


def eager_op(schema):
    return getattr(getattr(torch.ops.aten, schema.name), schema.overload or "default")


@cache
def defaults(schema):
    """The default of each argument that has one, as a Python value."""
    enumerators = {"long": torch.int64, "contiguous_format": torch.contiguous_format}
    pairs = zip(schema.arguments, eager_op(schema)._schema.arguments, strict=True)
    return {
        ours.name: enumerators.get(ours.default, theirs.default_value)
        for ours, theirs in pairs
        if theirs.has_default_value()
    }


def claimed():
    """The schemas that the tool says it ports, at the default target."""
    schemas = (schema for name in CATALOG.names() for schema in CATALOG.overloads(name))
    surface = offered(DEFAULT_FLOOR)
    return [schema for schema in schemas if reach.route(schema, CATALOG, surface) != reach.MANUAL]


def cases_of(schema):
    """One with run-time numbers, and one for each set of literals that the rules treat apart."""
    lowering = wrap(next(forms(schema, CATALOG)), CATALOG).lowering
    cases = [] if lowering.only_for else [Case(schema)]
    for allowed in (*lowering.exact_for, *lowering.only_for):
        for values in itertools.product(*allowed.values()):
            cases.append(Case(schema, dict(zip(allowed, values, strict=True))))
    return cases
