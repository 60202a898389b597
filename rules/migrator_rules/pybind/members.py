"""What Python saw of a pybind11 module, as facts for the rule that writes its Python."""

from __future__ import annotations

import keyword
from typing import NamedTuple

from migrator.api import Call, CannotPort, Node, Span, Unit
from migrator_rules.pybind.crossing import IN_PYTHON, Crossing
from migrator_rules.registration.definitions import Inferred, literal_name

MODULE_TYPE = "pybind11::module_"
# The generated Python needs these names for itself, and `torch.ops` needs the last two.
RESERVED_NAMES = frozenset(
    {"bool", "float", "getattr", "globals", "hasattr", "int", "isinstance", "list", "property"}
    | {"setattr", "str", "tuple", "enum", "functools", "sys", "types", "torch"}
    | {
        "_Enum",
        "_Function",
        "_IntEnum",
        "_Kernels",
        "_Traceable",
        "_Sequence",
        "_library",
        "_namespace",
        "_ops",
    }
    | {"_from_parts", "_overloaded", "_signed", "_submodule", "_to_parts", "_value_of"}
    | {
        "_caller",
        "_is_dynamo_compiling",
        "_is_module",
        "_kernel",
        "_register_fake",
        "_registrations",
        "math",
        "ctypes",
        "name",
        "_dir",
    }
)


class Place(NamedTuple):
    module: str  # the extension's name, or "" if the build does not tell
    span: Span
    branches: tuple[tuple[int, int], ...]  # for each enclosing #if, where it and its branch start

    @classmethod
    def of(cls, span: Span, unit: Unit) -> Place:
        source = unit.source(span.path)
        enclosing = (b for b in source.branches_at(span.start) if not source.is_guard(b))
        return cls(unit.module, span, tuple((b.chain[0].start, b.start) for b in enclosing))

    def excludes(self, other: Place) -> bool:
        """Whether no build has both."""
        theirs = dict(other.branches) if other.span.path == self.span.path else {}
        return any(theirs.get(chain, branch) != branch for chain, branch in self.branches)


class Scope(NamedTuple):
    """The module or submodule that an expression stands for."""

    origin: str = ""  # "" for the block's own module; else the key of the parameter that holds it
    path: tuple[str, ...] = ()  # the submodules that lead there from the origin


class Handed(NamedTuple):
    """A call passes this scope to the parameter of that key."""

    parameter: str
    scope: Scope


class Module(NamedTuple):
    place: Place  # of the whole block
    source: str  # the compiled file that holds or includes the block
    namespace: str


class Parameter(NamedTuple):
    name: str
    crossing: Crossing
    default: str = ""  # Python text; for an enum, its number


class Function(NamedTuple):
    place: Place
    scope: Scope
    name: str
    op: str  # differs from the name if that is bound more than once
    schema: Inferred
    parameters: tuple[Parameter, ...]
    markers: tuple[tuple[int, str], ...]  # where `*` and `/` stand among the parameters
    results: tuple[Crossing, ...]
    returns_tuple: bool
    has_keywords: bool  # pybind11 was told the names
    doc: str = ""
    is_conditional: bool = False  # it is bound only if the code takes some branch at run time
    releases_gil: bool = False


class Constant(NamedTuple):
    place: Place
    scope: Scope
    name: str
    value: str | Crossing  # a Python literal, or the type that `op` returns
    op: str = ""


class Enum(NamedTuple):
    place: Place
    scope: Scope
    name: str
    type_name: str
    values: tuple[tuple[str, int], ...]
    is_scoped: bool  # an `enum class` does not compare equal to its number
    is_exported: bool  # its values are names of the module too
    doc: str


class Submodule(NamedTuple):
    place: Place
    scope: Scope  # of its parent
    name: str
    doc: str


class Import(NamedTuple):
    """The block imports a Python module, and may take one of its names under `name`."""

    place: Place
    scope: Scope
    name: str
    module: str
    attribute: str = ""
    op: str = ""  # under an #if: an op that only the builds with this import define


Member = Function | Constant | Enum | Submodule | Import


def is_python_name(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def member_name(argument: Node) -> str:
    name = literal_name(argument)
    if not is_python_name(name) or name in RESERVED_NAMES:
        why = f"the Python of a module of ops cannot define `{name}`"
        raise CannotPort(why, "Bind it under another name.")
    return name


def parameter_key(parameter: Node) -> str:
    function = parameter.owner
    names = [other.name for other in function.params] if function else []
    return f"{function.cursor.get_usr()}#{names.index(parameter.name)}" if function else ""


def scope_of(expression: Node | None) -> Scope:
    node = expression.bare if expression else None
    call = node.call if node else None
    variable = node.declaration if node and node.kind == "DECL_REF_EXPR" else None
    if call and call.qualified == f"{MODULE_TYPE}::def":
        return scope_of(call.receiver)
    if call and call.qualified == f"{MODULE_TYPE}::def_submodule":
        parent = scope_of(call.receiver)
        return parent._replace(path=(*parent.path, member_name(call.args[0])))
    if variable and variable.kind == "PARM_DECL" and variable.owner:
        is_block = variable.owner.name.startswith("pybind11_init_")
        return Scope() if is_block else Scope(parameter_key(variable))
    if variable and variable.initializer:
        return scope_of(variable.initializer)
    raise CannotPort("the module that this belongs to cannot be told", IN_PYTHON)


def is_in_pattern(node: Node) -> bool:
    """Whether it stands in a template itself, and not in one of the copies that run."""
    return any(a.kind in ("FUNCTION_TEMPLATE", "CLASS_TEMPLATE") for a in node.ancestors())


def check_runs_once(call: Call, unit: Unit) -> None:
    """An op can be defined only once, where pybind11 would have added an overload."""
    copies = unit.calls_in(call.anchor) if call.anchor else []
    functions = {copy.node.function for copy in copies if not is_in_pattern(copy.node)}
    in_macro = call.anchor and unit.source(call.anchor.path).directive_at(call.anchor.start)
    loops = ("FOR_STMT", "CXX_FOR_RANGE_STMT", "WHILE_STMT")
    if (len(functions) > 1 and not in_macro) or any(a.kind in loops for a in call.node.ancestors()):
        raise CannotPort("a template or a loop binds this more than once", IN_PYTHON)


def is_conditional(node: Node) -> bool:
    return any(ancestor.kind in ("IF_STMT", "SWITCH_STMT") for ancestor in node.ancestors())
