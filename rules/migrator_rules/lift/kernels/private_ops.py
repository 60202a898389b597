"""Makes an op of a C++ function that lifted Python has to call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from migrator.api import CannotPort, Span
from migrator.api.python import ValueType, code
from migrator_rules.lift.program import Program
from migrator_rules.lift.registering.schemas import results_of, spellings

_KEY = "c10::DispatchKey::CompositeExplicitAutograd"
_WORD_BITS = 64
_USUAL_NAMES = {
    "long": "int64_t",
    "unsigned long": "size_t",
    "c10::ArrayRef<long>": "at::IntArrayRef",
}


class PrivateOp(NamedTuple):
    namespace: str
    name: str
    source: str  # where it is registered
    kernel: str  # C++: the function's address, or a lambda that adapts its types
    # If the function is new: its text, the code that it follows, and the old code that it repeats.
    definitions: tuple[str, ...] = ()
    after: Span | None = None
    kept: tuple[Span, ...] = ()
    is_composite: bool = False  # it touches no data itself, so the compiler may trace through it

    @property
    def definition(self) -> str:
        indent = "\n      "
        if self.is_composite:
            return f'  m.def({indent}"{self.name}",{indent}{self.kernel});'
        return f'  m.def({indent}"{self.name}",{indent}torch::dispatch({_KEY}, {self.kernel}));'


def kernel_for(program: Program, call: code.Invoke, source: str) -> str:
    """Raises `CannotPort` if an op cannot do what the call does."""
    versions = program.versions(call.target, source)
    if not versions:
        raise CannotPort(f"the call of `{call.qualified}`, whose definition was not read")
    routine = versions[0]
    if routine.is_template or any(call.target in x.methods for x in program.classes):
        raise CannotPort(f"the call of `{call.qualified}`, which is a template or a method")
    for index, parameter in enumerate(routine.parameters):
        if program.may_assign(call.target, index):
            raise CannotPort(f"the output parameter `{parameter.name}` of `{call.qualified}`")
    has_overloads = any(x.key == routine.key and x.id != routine.id for x in program.routines)
    return adapted(call.qualified, routine.parameters, routine.result, has_overloads=has_overloads)


def adapted(
    function: str,
    parameters: Sequence[code.Variable],
    result: ValueType,
    *,
    has_overloads: bool = False,
) -> str:
    """The function's address, or a lambda around it whose types the dispatcher knows."""
    types = [parameter.type for parameter in parameters]
    declared = [_at_the_boundary(type_) for type_ in types]
    if not can_return(result):
        raise CannotPort(f"an op cannot return a `{result.name}`")
    results = [_at_the_boundary(type_) for type_ in results_of(result)]
    if not has_overloads and not any(map(_is_narrow, (*types, result))):
        return f"&{function}"
    passed = [
        f"static_cast<{cpp_type(x.type._replace(reference=''))}>({x.name})"
        if x.type.is_enum or (has_overloads and x.type.is_number)
        else x.name
        for x in parameters
    ]
    returned = f"std::tuple<{', '.join(results)}>" if result.kind == "tuple" else "".join(results)
    listed = ", ".join(f"{type_} {x.name}" for type_, x in zip(declared, parameters, strict=True))
    call = f"{function}({', '.join(passed)})"
    call = f"static_cast<int64_t>({call})" if result.is_enum else call
    return f"[]({listed}) -> {returned or 'void'} {{ return {call}; }}"


def can_cross(type_: ValueType) -> bool:
    """Whether an op can take a value of the type."""
    try:
        _at_the_boundary(type_)
    except CannotPort:
        return False
    return type_.kind != "list" or type_.name.startswith(("std::vector<", "c10::ArrayRef<"))


def can_return(type_: ValueType) -> bool:
    """Python would get a dtype as a number, and a view would point into the finished call."""
    is_text_view = type_.kind == "string" and "basic_string<" not in type_.name
    is_number = type_.kind in ("dtype", "enum")
    return not (is_number or is_text_view or "Ref<" in type_.name) and all(
        map(can_return, type_.items)
    )


def cpp_type(type_: ValueType) -> str:
    """As a person spells it."""
    if type_.kind == "tuple":
        name = f"std::tuple<{', '.join(map(cpp_type, type_.items))}>"
    elif type_.is_number or type_.kind == "void" or "ArrayRef<" in type_.name:
        name = _USUAL_NAMES.get(type_.name, type_.name).replace("(anonymous namespace)::", "")
    else:
        name = spellings(type_)[1]
    return f"const {name}&" if type_.reference == "const" else name


def _at_the_boundary(type_: ValueType) -> str:
    if type_.kind != "tuple" and any(map(_is_narrow, type_.items)):
        raise CannotPort(f"an op cannot take or return a `{type_.name}`")
    return "int64_t" if type_.is_enum else spellings(type_)[1]


def _is_narrow(type_: ValueType) -> bool:
    """The dispatcher knows only int64_t and double."""
    if type_.kind in ("int", "float"):
        return type_.bits != _WORD_BITS or type_.is_unsigned or type_.is_enum
    return any(map(_is_narrow, type_.items))
