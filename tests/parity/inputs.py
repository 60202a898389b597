"""Turns recorded calls into arguments for one overload, and adds edge cases to them."""

import math
import random

import torch
from torch.utils._pytree import tree_map_only

from tests.parity.cases import FORMATS, INDEX_LIST_LENGTH, LAYOUTS, defaults

MOST_RECORDED = 40  # for each case
EDGES_IF_LOWERED, EDGES_IF_DIRECT = 120, 4

NUMBERS = [True, False, 0, 1, 2, 3, -1, -3, 300, 0.0, 0.1, 0.5, -0.5, 1.0, 2.5, 1e6, 1.5 - 2j]
EXTREME_NUMBERS = [2**53 + 1, math.inf, -math.inf, math.nan]
SLOW_FOR_EXTREMES = ("special_", "arange")  # their work grows with the number
DTYPES = [
    *(torch.bool, torch.uint8, torch.int32, torch.int64, torch.float16, torch.bfloat16),
    *(torch.float32, torch.float32, torch.float64, torch.float64, torch.complex64),
]
SELECTORS = ("index", "indices", "mask", "condition")  # tensors whose dtype and values must stay

# Lowered ops that the database does not call, with the op whose calls they take.
BORROWED = {
    **{f"__{i}{op}__": f"bitwise_{op}" for op in ("and", "or", "xor") for i in ("", "i")},
    **{
        f"__{i}{side[0]}shift__": f"bitwise_{side}_shift"
        for side in ("left", "right")
        for i in ("", "i")
    },
    "norm": "linalg_vector_norm",
    "result_type": "add",
    "special_xlogy": "xlogy",
}
# For an argument that a lowered overload needs and the recorded call lacks.
FILLERS = {
    "dtype": torch.float64,
    "dim": [-1],
    "keepdim": True,
    "p": 2,
    "reduce": "add",
    "rounding_mode": "floor",
    "start": 0,
}
_PYTHON_TYPES = {
    "int": int,
    "float": int | float,
    "bool": bool,
    "str": str,
    "ScalarType": torch.dtype,
    "Device": torch.device,
}


class _MismatchError(Exception):
    pass


def family(name):
    """The op whose calls also serve `name`, as those of `add` serve `add_`."""
    name = name if name.endswith("__") else name.removesuffix("_")
    return BORROWED.get(name, name)


def _converted(kind, value):
    if value is None and kind.endswith("?"):
        return None
    kind = kind.removesuffix("?")
    if kind.endswith("[]") and isinstance(value, list | tuple):
        if kind != "Tensor?[]" or len(value) == INDEX_LIST_LENGTH:
            return [_converted(kind[:-2], element) for element in value]
    is_tensor, is_number = isinstance(value, torch.Tensor), isinstance(value, int | float | complex)
    if kind == "Tensor" and (is_tensor or is_number):
        return torch.as_tensor(value)
    if kind == "Scalar" and (is_tensor or is_number):
        return value if is_number else next(iter(value.to_dense().flatten().tolist()), 1)
    if kind in _PYTHON_TYPES and isinstance(value, _PYTHON_TYPES[kind]):
        return value
    if not is_tensor and value in {"Layout": LAYOUTS, "MemoryFormat": FORMATS}.get(kind, ()):
        return value
    raise _MismatchError


def _bound(schema, recorded):
    """The recorded values under this schema's names, matched by name or else by position."""
    given, names = dict(recorded.arguments), [argument.name for argument in schema.inputs]
    for old, argument in zip(recorded.arguments, schema.inputs, strict=False):
        if old not in names and argument.name not in given and not argument.keyword_only:
            given[argument.name] = given.pop(old)
    arguments = {}
    for argument in schema.inputs:
        name, is_required = argument.name, argument.default is None
        if is_required and given.get(name) is None and schema.scalars and name in FILLERS:
            given[name] = FILLERS[name]
        if name in given:
            arguments[name] = _converted(argument.type, given[name])
        elif is_required:
            arguments[name] = _converted(argument.type, None)
    return arguments


def recorded_arguments(schema, calls):
    """Arguments from the overload's own calls first, then from those of its family."""
    names = dict.fromkeys([schema.name, family(schema.name)])
    pool = [call for name in names for call in calls.get(name, ())]
    random.Random(schema.key).shuffle(pool)
    found = []
    for call in sorted(pool, key=lambda call: call.key != schema.key):
        try:
            found.append(_bound(schema, call))
        except _MismatchError:
            continue
        if len(found) == MOST_RECORDED:
            break
    return found


def _with_special_values(tensor, numbers, chance):
    """Puts NaN, infinities, zeros and the call's own numbers, which may be bounds, in it."""
    special = [number for number in numbers if not isinstance(number, complex)] * 2 + [0]
    if tensor.is_floating_point():
        special += [math.nan, math.inf, -math.inf, -0.0] * (chance.random() < 0.5)
    else:
        special = [number for number in special if 0 <= number < 100]
    flat = tensor.flatten().clone()
    for at in chance.sample(range(len(flat)), (len(flat) + 1) // 2):
        flat[at] = torch.tensor(chance.choice(special), dtype=torch.float64).to(flat.dtype)
    return flat.view(tensor.shape).clone()


_RESHAPES = {
    "0-dim": lambda tensor: tensor.flatten()[0].clone() if tensor.numel() else tensor,
    "empty": lambda tensor: tensor[:0] if tensor.dim() else tensor,
    "transposed": lambda tensor: tensor.mT.contiguous().mT if tensor.dim() > 1 else tensor,
    "coo": lambda tensor: tensor.to_sparse() if tensor.dim() else tensor,
    "csr": lambda tensor: tensor.to_sparse_csr() if tensor.dim() == 2 else tensor,
}


def _edge_numbers(schema, arguments, chance):
    edge = dict(arguments)
    choices = NUMBERS + EXTREME_NUMBERS * (not schema.name.startswith(SLOW_FOR_EXTREMES))
    for scalar in schema.scalars:
        if chance.random() < (0.8 if scalar.default is None else 0.5):
            edge[scalar.name] = chance.choice(choices)
    return edge


def _edge_tensors(schema, arguments, chance):
    values = {**defaults(schema), **arguments}
    numbers = [values[scalar.name] for scalar in schema.scalars if values[scalar.name] is not None]
    dtype = chance.choice(DTYPES)
    reshape = chance.choice([*_RESHAPES.values(), *[lambda tensor: tensor] * 3])

    def changed(tensor):
        tensor = tensor.to_dense().resolve_conj()
        if schema.scalars:
            tensor = tensor.real if tensor.is_complex() and not dtype.is_complex else tensor
            tensor = tensor.to(dtype if chance.random() < 0.9 else chance.choice(DTYPES))
        if schema.scalars or tensor.is_floating_point():
            tensor = _with_special_values(tensor, numbers, chance)
        return reshape(tensor) if chance.random() < 0.85 else tensor

    return {
        name: value if name in SELECTORS else tree_map_only(torch.Tensor, changed, value)
        for name, value in arguments.items()
    }


def _with_literals(case, arguments, chance):
    any_of = {"integer": [0, 1, 2, -3, 7], "floating": [0.1, -2.5, 1e6], "none": [None]}
    spelled = {name: chance.choice(any_of.get(v, [v])) for name, v in case.literals.items()}
    return {**arguments, **spelled}


def samples_of(case, calls):
    """Keyword arguments for eager torch, less the `out` tensors."""
    schema, chance = case.schema, random.Random(case.name)
    recorded = recorded_arguments(schema, calls)
    samples = [_with_literals(case, arguments, chance) for arguments in recorded]
    edges = EDGES_IF_LOWERED if schema.scalars else EDGES_IF_DIRECT
    for arguments in chance.choices(recorded, k=edges) if recorded else ():
        numbered = _with_literals(case, _edge_numbers(schema, arguments, chance), chance)
        samples.append(_edge_tensors(schema, numbered, chance))
    return samples
