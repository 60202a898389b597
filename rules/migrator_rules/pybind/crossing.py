"""How a pybind11 function's C++ types pass through an op, and the Python that converts them.

`Crossing` in stable_op_module.h is the C++ half of each conversion.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from migrator.api import CannotPort, Type
from migrator_rules.registration.boundary import is_tuple

IN_PYTHON = "Bind plain functions, and do this in the package's Python."


class _Kind(NamedTuple):
    schema: str
    hint: str
    part: str = ""  # of stable_op_module.h
    to_op: str = "{}"  # Python that converts an argument
    from_op: str = "{}"  # Python that converts a result
    result_schema: str = ""  # if it differs from `schema`


def _torch_constant(schema: str, hint: str) -> _Kind:
    return _Kind(schema, hint, "enums", from_op="getattr(torch, {})", result_schema="str")


_KINDS = {
    "tensor": _Kind("Tensor", "torch.Tensor"),
    "bool": _Kind("bool", "bool"),
    "int": _Kind("int", "int"),
    "uint64": _Kind("int", "int", to_op="_signed({})", from_op="{} % 2**64"),
    "float": _Kind("float", "float"),
    "string": _Kind("str", "str"),
    "string view": _Kind("str", "str", "text"),
    "c string": _Kind("str?", "str | None", "text"),
    "device": _Kind("Device", "torch.device"),
    "generator": _Kind("Generator", "torch.Generator"),
    "dtype": _torch_constant("ScalarType", "torch.dtype"),
    "layout": _torch_constant("Layout", "torch.layout"),
    "memory format": _torch_constant("MemoryFormat", "torch.memory_format"),
    "scalar": _Kind("float[]", "bool | int | float", "scalar", "_to_parts({})", "_from_parts({})"),
    "enum": _Kind("int", "{enum}", "enums", "_value_of({}, {enum})", "{enum}({})"),
}
_BY_NAME = {
    "at::Tensor": "tensor",
    "at::TensorBase": "tensor",
    "bool": "bool",
    "double": "float",
    "float": "float",
    "std::basic_string<char>": "string",
    "std::basic_string_view<char>": "string view",
    "const char *": "c string",
    "c10::Device": "device",
    "at::Generator": "generator",
    "c10::ScalarType": "dtype",
    "c10::Layout": "layout",
    "c10::MemoryFormat": "memory format",
    "c10::Scalar": "scalar",
}
_LISTS = {"std::vector": "list", "c10::ArrayRef": "list", "std::array": "array"}
_UINT64_SIZE = 8
EnumNames = Mapping[str, str]  # the Python name of each bound C++ enum


class Crossing(NamedTuple):
    kind: str  # a key of `_KINDS`, or "optional", "list", "array", "sizes" or "tuple"
    items: tuple[Crossing, ...] = ()  # one, or for a tuple one for each place
    enum: str = ""  # the C++ name

    def walk(self) -> Iterator[Crossing]:
        yield self
        for item in self.items:
            yield from item.walk()

    @property
    def parts(self) -> set[str]:
        """The optional parts of stable_op_module.h that it needs."""
        kinds = {crossing.kind for crossing in self.walk()}
        parts = {_KINDS[kind].part for kind in kinds if kind in _KINDS}
        return (parts | {"tuples"} if kinds & {"tuple", "array"} else parts) - {""}

    @property
    def _is_list_of_bools(self) -> bool:
        """The stable ABI cannot return one, so it leaves as a list of integers."""
        return self.kind != "optional" and self.items[:1] == (Crossing("bool"),)

    def schema(self, *, is_result: bool) -> str:
        if is_result and self._is_list_of_bools:
            return "int[]"
        if self.items:
            suffix = "?" if self.kind == "optional" else "[]"
            return self.items[0].schema(is_result=is_result) + suffix
        kind = _KINDS[self.kind]
        return (is_result and kind.result_schema) or kind.schema

    def hint(self, enums: EnumNames, *, is_result: bool) -> str:
        if not self.items:
            return _KINDS[self.kind].hint.format(enum=enums.get(self.enum))
        items = [item.hint(enums, is_result=is_result) for item in self.items]
        if self.kind == "optional":
            return f"{items[0]} | None"
        if self.kind == "tuple":
            return f"tuple[{', '.join(items)}]"
        if not is_result:
            return f"_Sequence[{items[0]}]"
        return f"tuple[{items[0]}, ...]" if self.kind == "sizes" else f"list[{items[0]}]"

    def converted(self, value: str, enums: EnumNames, *, is_result: bool) -> str:
        """Python that converts `value`, which it may evaluate twice."""
        if not self.items:
            kind = _KINDS[self.kind]
            form = kind.from_op if is_result else kind.to_op
            return form.format(value, enum=enums.get(self.enum))
        if self.kind == "optional":
            inner = self.items[0].converted(value, enums, is_result=is_result)
            return value if inner == value else f"None if {value} is None else {inner}"
        item = self.items[0].converted("item", enums, is_result=is_result)
        if is_result and self._is_list_of_bools:
            item = "bool(item)"
        loop = value if item == "item" else f"{item} for item in {value}"
        if is_result and self.kind in ("tuple", "sizes"):
            return f"tuple({loop})"
        return value if item == "item" else f"[{loop}]"


def crossing_of(type_: Type) -> Crossing:
    if type_.name in _BY_NAME:
        return Crossing(_BY_NAME[type_.name])
    # Python sees a plain char as text, and no schema type is both.
    if type_.is_integer and type_.name != "char":
        is_uint64 = type_.kind.startswith("U") and type_.size == _UINT64_SIZE
        return Crossing("uint64" if is_uint64 else "int")
    if type_.kind == "ENUM" and not type_.name.startswith(("at::", "c10::")):
        return Crossing("enum", enum=type_.name)
    if type_.template == "std::optional":
        inner = crossing_of(type_.arguments[0])
        if not inner.schema(is_result=False).endswith("?"):
            return Crossing("optional", (inner,))
    if type_.template in _LISTS:
        item = crossing_of(type_.arguments[0])
        is_sizes = type_.template == "c10::ArrayRef" and item.kind == "int"
        return Crossing("sizes" if is_sizes else _LISTS[type_.template], (item,))
    if is_tuple(type_):
        items = tuple(map(crossing_of, type_.arguments))
        if len(set(items)) == 1:
            return Crossing("tuple", items)
    raise CannotPort(
        f"an op cannot take or return `{type_.name}`",
        "Pass tensors, numbers, strings, or lists or optionals of them.",
    )


def results_of(result: Type) -> tuple[Crossing, ...]:
    """One for each value that the op returns. A tuple at the top may mix its types."""
    if result.kind == "VOID":
        return ()
    several = is_tuple(result) and result.arguments
    return tuple(map(crossing_of, several or [result]))
