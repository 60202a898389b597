"""Each schema type as ATen's C++ spells it, as stable C++ spells it, and as it is passed."""

from __future__ import annotations

import re
from typing import NamedTuple

from migrator_rules.aten.ops.schema import Argument

TENSOR = "torch::stable::Tensor"
GENERATOR = "torch::stable::Generator"
OPTIONS = "TensorOptions"  # stands for a schema's dtype, layout, device and pin_memory together
_ARRAY = "torch::headeronly::HeaderOnlyArrayRef"


class Stable(NamedTuple):
    parameter: str
    passed: str = "{}"  # the parameter as `call_op` takes it


_PLAIN = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "ScalarType": "torch::headeronly::ScalarType",
    "Layout": "torch::headeronly::Layout",
    "MemoryFormat": "torch::headeronly::MemoryFormat",
    "Device": "torch::stable::Device",
}
STABLE = {
    **{name: Stable(cpp) for name, cpp in _PLAIN.items()},
    **{f"{name}?": Stable(f"std::optional<{cpp}>") for name, cpp in _PLAIN.items()},
    "Tensor": Stable(f"const {TENSOR}&"),
    "Tensor?": Stable(f"const std::optional<{TENSOR}>&"),
    "Tensor[]": Stable(f"{_ARRAY}<{TENSOR}>"),
    "Tensor?[]": Stable(f"{_ARRAY}<std::optional<{TENSOR}>>"),
    "int[]": Stable("torch::headeronly::IntHeaderOnlyArrayRef"),
    "int[]?": Stable("const stable_compat::OptionalInts&", "{}.view()"),
    "float[]?": Stable(f"std::optional<{_ARRAY}<double>>"),
    "bool[]": Stable("std::array<bool, {length}>", f"{_ARRAY}<bool>({{}})"),
    "str": Stable("std::string_view", "std::string({})"),
    "str?": Stable("std::optional<std::string_view>", "std::optional<std::string>({})"),
    "Generator?": Stable("std::nullopt_t"),
    "Scalar": Stable("const stable_compat::Scalar&"),
    "Scalar?": Stable("const std::optional<stable_compat::Scalar>&"),
    OPTIONS: Stable("const stable_compat::TensorOptions&"),
}
RETURNED = {**_PLAIN, "Tensor": TENSOR, "Tensor[]": f"std::vector<{TENSOR}>"}

_DEFAULTS = {
    "None": "std::nullopt",
    "True": "true",
    "False": "false",
    "Mean": "1",
    "long": "torch::headeronly::ScalarType::Long",
    "contiguous_format": "torch::headeronly::MemoryFormat::Contiguous",
}
_LEGACY = {
    "TensorBase": "Tensor",
    "long": "int",
    "long long": "int",
    "signed char": "int",
    "SymInt": "int",
    "double": "float",
}


def parameter_type(argument: Argument) -> str:
    return STABLE[argument.type].parameter.format(length=argument.length)


def default_value(default: str) -> str:
    if default.startswith("["):
        return "{" + default[1:-1].replace(",", ", ") + "}"
    if default.startswith("'"):
        return f'"{default[1:-1]}"'
    return _DEFAULTS.get(default, default)


def schema_type(legacy: str) -> str:
    """The schema type of a canonical C++ parameter type: `c10::ArrayRef<long>` is `int[]`."""
    bare = re.sub(r"\bconst\b|&|\w*::", "", legacy).strip()
    outer, _, inner = bare.partition("<")
    if outer == "basic_string_view":
        return "str"
    if not inner:
        return _LEGACY.get(bare, bare)
    suffix = {"optional": "?", "OptionalArrayRef": "[]?"}.get(outer, "[]")
    return schema_type(inner[:-1].split(",")[0] if outer == "array" else inner[:-1]) + suffix
