"""Makes up arguments for any op from its schema, as C++ text and as Python values."""

from dataclasses import dataclass
from functools import cache

import torch

from migrator.core.errors import CannotPort
from migrator.cpp.parse.toolchain import find_toolchain
from migrator_rules.aten.ops.cpp_types import OPTIONS
from migrator_rules.aten.ops.form import Form, forms
from migrator_rules.aten.ops.schema import catalog
from migrator_rules.aten.ops.wrapper import Wrapper, wrap

CATALOG = catalog(find_toolchain().include)

# The C++ and the Python for an argument that is neither a tensor nor a Scalar and has no default.
LITERALS = {
    "int": ("1", 1),
    "int?": ("1", 1),
    "float": ("0.5", 0.5),
    "float?": ("0.5", 0.5),
    "bool": ("true", True),
    "bool?": ("true", True),
    "int[]": ("{1, 0}", [1, 0]),
    "int[]?": ("0", [0]),
    "ScalarType": ("torch::headeronly::ScalarType::Double", torch.double),
    "ScalarType?": ("torch::headeronly::ScalarType::Double", torch.double),
    "Generator?": ("std::nullopt", None),
}
BY_NAME = {
    ("dim", "int"): ("-1", -1),
    ("dim", "int[]"): ("{-1}", [-1]),
    ("size", "int[]"): ("{3, 3}", [3, 3]),
    ("shape", "int[]"): ("{9, 1}", [9, 1]),
    ("steps", "int"): ("5", 5),
    ("rounding_mode", "str?"): ('"floor"', "floor"),
    ("reduce", "str"): ('"add"', "add"),
}
ACTIVATIONS = ("leaky_relu", "elu", "softplus", "hardtanh")  # these need both signs
VECTORS = ("vec", "vec1", "vec2")


@dataclass
class Case:
    form: Form
    wrapper: Wrapper
    parameters: list  # those that the call writes out

    @property
    def key(self):
        return self.form.schema.key

    def cpp_call(self):
        """Tensors are read from `t` and numbers from `n`, in order."""
        counts = {"t": 0, "n": 0}

        def take(source):
            counts[source] += 1
            return f"{source}[{counts[source] - 1}]"

        def spell(parameter):
            if parameter.type in ("Tensor", "Tensor?"):
                return take("t")
            if parameter.type == "Tensor[]":
                return f"{{{take('t')}, {take('t')}}}"
            if parameter.type in ("Scalar", "Scalar?"):
                return f"stable_compat::item_number({take('n')})"
            return literal(parameter)[0]

        return f"stable_compat::{self.form.name}({', '.join(map(spell, self.parameters))})"

    def arguments(self, dtype, shape, numbers, device):
        """Keyword arguments for eager torch; the same on each call, but in new tensors."""
        op, numbers = self.form.schema.name, iter(numbers)
        made = {}
        for parameter in self.parameters:
            if parameter.is_out:
                made[parameter.name] = None
            elif parameter.type in ("Tensor", "Tensor?"):
                made[parameter.name] = tensor(op, parameter.name, dtype, shape).to(
                    device, copy=True
                )
            elif parameter.type == "Tensor[]":
                made[parameter.name] = [
                    tensor(op, name, dtype, shape).to(device, copy=True) for name in "ab"
                ]
            elif parameter.type in ("Scalar", "Scalar?"):
                made[parameter.name] = next(numbers)
            else:
                made[parameter.name] = literal(parameter)[1]
        return made


def literal(parameter):
    return BY_NAME.get((parameter.name, parameter.type)) or LITERALS[parameter.type]


@cache
def tensor(op, name, dtype, shape):
    generator = torch.Generator().manual_seed(sum(name.encode()))
    if name in ("index", "indices"):
        line = torch.tensor([2, 0, 2] if shape else [0])
        return line if op.startswith("index") else line.expand(shape or (1,)).reshape(shape)
    if name in ("mask", "condition"):
        return torch.rand(shape, generator=generator) < 0.5
    if name in VECTORS or (name == "self" and op.startswith("addmv")):
        shape = shape[:1]
    elif name in ("batch1", "batch2") or (name == "self" and op.startswith("baddbmm")):
        shape = (2, *shape)
    elif name in ("start", "end") and "space" in op:
        shape = ()
    values = torch.rand(shape, generator=generator, dtype=torch.double) * 6 + 1
    values = values - 4 if op.startswith(ACTIVATIONS) else values
    values = values < 4 if dtype == torch.bool else values.to(dtype)
    return values.mT if len(shape) > 1 else values  # strides must carry over too


def make_case(schema):
    """None for an op that has no wrapper, or an argument that there is no sample for."""
    form = next(forms(schema, CATALOG))
    try:
        wrapper = wrap(form, CATALOG)
    except CannotPort:
        return None
    needed = [
        at
        for at, parameter in enumerate(form.parameters)
        if parameter.default is None or parameter.type in ("Scalar", "Scalar?")
    ]
    case = Case(form, wrapper, list(form.parameters[: max(needed, default=-1) + 1]))
    if any(parameter.type == OPTIONS for parameter in case.parameters):
        return None
    try:
        case.cpp_call()
    except KeyError:
        return None
    return case


def all_schemas():
    return [schema for name in CATALOG.names() for schema in CATALOG.overloads(name)]
