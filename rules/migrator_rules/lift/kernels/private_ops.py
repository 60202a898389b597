"""Makes an op of a C++ function that lifted Python has to call."""

from __future__ import annotations

from typing import NamedTuple

from migrator.api import CannotPort
from migrator.api.python import ValueType, code
from migrator_rules.lift.program import Program
from migrator_rules.lift.registering.schemas import results_of, spellings

_KEY = "c10::DispatchKey::CompositeExplicitAutograd"
_WORD_BITS = 64


class PrivateOp(NamedTuple):
    namespace: str
    name: str
    source: str  # where it is registered
    kernel: str  # C++: the function's address, or a lambda that adapts its types

    @property
    def definition(self) -> str:
        indent = "\n      "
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
    types = [parameter.type for parameter in routine.parameters]
    declared = [spellings(type_)[1] for type_ in types]
    results = [spellings(type_)[1] for type_ in results_of(routine.result)]
    if any(item.is_number and _is_narrow(item) for type_ in types for item in type_.items):
        raise CannotPort(f"a list or an optional of narrow numbers, passed to `{call.qualified}`")
    has_overloads = any(x.key == routine.key and x.id != routine.id for x in program.routines)
    if not has_overloads and not any(map(_is_narrow, (*types, routine.result))):
        return f"&{call.qualified}"
    names = [parameter.name for parameter in routine.parameters]
    passed = [
        f"static_cast<{type_.name}>({name})" if has_overloads and type_.is_number else name
        for name, type_ in zip(names, types, strict=True)
    ]
    result = (
        f"std::tuple<{', '.join(results)}>" if routine.result.kind == "tuple" else "".join(results)
    )
    listed = ", ".join(f"{type_} {name}" for type_, name in zip(declared, names, strict=True))
    return f"[]({listed}) -> {result or 'void'} {{ return {call.qualified}({', '.join(passed)}); }}"


def _is_narrow(type_: ValueType) -> bool:
    """The dispatcher knows only int64_t and double."""
    if type_.kind in ("int", "float"):
        return type_.bits != _WORD_BITS or type_.is_unsigned
    return any(map(_is_narrow, type_.items))
