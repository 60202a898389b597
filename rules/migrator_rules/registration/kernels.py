"""The function or lambda that a registration names, however it is wrapped."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.api import (
    CannotPort,
    Finding,
    Node,
    Piece,
    Release,
    Span,
    Type,
    Unit,
    change,
    span_of,
    string_value,
)
from migrator_rules.registration.boundary import (
    Boxed,
    boxed,
    boxed_results,
    is_tuple,
    spells_long,
)

_FREES_STRINGS = Release(2, 14)  # the first headers whose boxing frees a string argument
_WRAPPERS = ("TORCH_FN", "makeFromUnboxedFunction", "wrap_pybind_function", "CppFunction")
_BOXED_KERNELS = ("makeFallthrough", "makeFromBoxed", "makeNamedNotSupported")
_SCALARS = {
    "c10::Scalar": Boxed("Scalar", "stable_compat::Scalar", exact=False),
    "std::optional<c10::Scalar>": Boxed("Scalar?", "std::optional<stable_compat::Scalar>", False),
}
_IN_PYTHON = (
    "Register it in Python: torch.library.Library.impl takes torch.library.fallthrough_kernel, "
    "and torch.library.register_autograd takes a backward."
)


@dataclass(frozen=True)
class Kernel:
    function: Node  # a declaration; of a lambda, its call operator
    code: str  # the lambda or the function's address, with holes
    is_lambda: bool = False
    has_comma: bool = False  # between angle brackets, where it would split a macro's argument

    @property
    def params(self) -> list[Node]:
        return (self.function.definition or self.function).params

    @property
    def result(self) -> Type:
        return self.function.result

    @property
    def inputs(self) -> list[Boxed]:
        return [_SCALARS.get(param.type.name) or boxed(param.type) for param in self.params]

    @property
    def takes_scalar(self) -> bool:
        return any(value in _SCALARS.values() for value in self.inputs)

    @property
    def outputs(self) -> list[Boxed]:
        return boxed_results(self.result)

    @property
    def needs_adapter(self) -> bool:
        is_exact = all(value.exact for value in [*self.inputs, *self.outputs])
        types = [self.result, *(param.type for param in self.params)]
        return not is_exact or any(map(spells_long, types))

    def box(self) -> str:
        """The expression that `impl` takes."""
        needs_adapter = self.needs_adapter  # it also refuses what cannot be boxed at all
        if self.is_lambda:
            return f"stable_compat::boxed_lambda({self.code})"
        if needs_adapter:
            return f"stable_compat::boxed<{self.code}>()"
        return f"TORCH_BOX(({self.code}))" if self.has_comma else f"TORCH_BOX({self.code})"


def string_leak(kernel: Kernel, place: Span, unit: Unit) -> Iterator[Finding]:
    if unit.target < _FREES_STRINGS and any(p.schema.startswith("str") for p in kernel.inputs):
        yield change(
            place,
            "each call leaks 48 bytes of memory for each string argument if the library is built "
            f"with the headers of a torch before {_FREES_STRINGS}; build it with {_FREES_STRINGS} "
            "or later, which needs no higher --target",
        )


def kernel_of(argument: Node, unit: Unit) -> Kernel:
    piece = _unwrapped(unit.piece(span_of(argument)), unit)
    for node in argument.walk():
        if node.kind == "LAMBDA_EXPR":
            return _lambda(node, piece)
        target = node.declaration if node.kind == "DECL_REF_EXPR" else None
        if target is None:
            continue
        if target.name.startswith(_BOXED_KERNELS) or target.name.endswith("Fallback"):
            raise CannotPort(f"the stable ABI has no form of `{target.name}`", _IN_PYTHON)
        if target.name not in (*_WRAPPERS, "overload_cast", "operator()"):
            if target.kind == "FUNCTION_DECL" or target.cursor.is_static_method():
                return _function(target, piece, unit)
            break
    raise CannotPort(
        "the kernel is not a function or a lambda that is named here",
        "Write a function that calls it, and register that function.",
    )


def _function(function: Node, piece: Piece, unit: Unit) -> Kernel:
    if function.is_legacy:
        raise CannotPort(
            f"the kernel is torch's own `{function.qualified}`",
            "Write a function that calls it, and register that function.",
        )
    words = [token.text for token in piece.tokens]
    if "overload_cast" in words:
        run, first = unit.source(piece.span.path).locate(piece.span.start)
        angle = first + words.index("overload_cast") + 1
        opener = run.partner[first + len(words) - 1]
        params = Piece.of(piece.span.path, unit.source(piece.span.path), run, angle + 1, opener - 2)
        result = _stable_result(function.result)
        cast = f"static_cast<{result} (*)({params})>({_inside(piece, unit)})"
        return Kernel(function, cast, has_comma="," in result)
    is_bare_name = function.name in words and words[0] not in ("&", "(", "static_cast")
    has_comma = "," in re.sub(r"\([^()]*\)", "", "".join(words))
    return Kernel(function, f"&{piece}" if is_bare_name else f"{piece}", has_comma=has_comma)


def _stable_result(result: Type) -> str:
    if result.is_integer or result.is_floating or result.kind == "VOID":
        return result.spelling
    parts = boxed_results(result)
    listed = ", ".join(part.cpp for part in parts)
    return f"{result.template}<{listed}>" if is_tuple(result) else listed


def _lambda(node: Node, piece: Piece) -> Kernel:
    closure = node.tree.children(node.cursor.type.get_declaration())
    operator = next((member for member in closure if member.spelling == "operator()"), None)
    words = [token.text for token in piece.tokens]
    captures = words[1 : words.index("]")] if words[0] == "[" else None
    is_plain = captures == [] or (captures in (["&"], ["="]) and not _uses_outer_variable(node))
    if operator is None or operator.kind.name != "CXX_METHOD" or not is_plain:
        raise CannotPort(
            "a stable op cannot be a lambda that captures, or that a macro or a template makes",
            "Make it a function, and keep what it captures in static variables.",
        )
    rest = piece.span._replace(start=piece.tokens[words.index("]")].end)
    return Kernel(Node(node.tree, operator), f"[]{rest}", is_lambda=True)


def _uses_outer_variable(closure: Node) -> bool:
    own = {node for node in closure.walk() if node.kind in ("VAR_DECL", "PARM_DECL")}
    used = (node.declaration for node in closure.walk() if node.kind == "DECL_REF_EXPR")
    return any(
        variable.cursor.linkage.name == "NO_LINKAGE"
        and variable.cursor.storage_class.name != "STATIC"
        for variable in used
        if variable and variable.kind in ("VAR_DECL", "PARM_DECL") and variable not in own
    )


def _unwrapped(piece: Piece, unit: Unit) -> Piece:
    words = [token.text for token in piece.tokens]
    callee = words[words.index("(") - 1] if "(" in words[1:] and words[0] != "[" else ""
    if callee in _WRAPPERS or (words[0] == "(" and words[-1] == ")" and words[1] != "*"):
        run, first = unit.source(piece.span.path).locate(piece.span.start)
        if run.partner.get(first + words.index("(")) == first + len(words) - 1:
            return _unwrapped(_inside(piece, unit), unit)
    return piece


def _inside(piece: Piece, unit: Unit) -> Piece:
    """What stands in the parentheses that end the piece."""
    source = unit.source(piece.span.path)
    run, last = source.locate(piece.span.end - 1)
    return Piece.of(piece.span.path, source, run, run.partner[last] + 1, last - 1)


def string_in(argument: Node) -> str | None:
    """The literal that an argument is, once macros are expanded."""
    nodes = list(argument.walk())
    literals = [node for node in nodes if node.kind == "STRING_LITERAL"]
    computed = any(node.kind in ("CONDITIONAL_OPERATOR", "MEMBER_REF_EXPR") for node in nodes)
    if not literals or computed or len({literal.name for literal in literals}) > 1:
        return None
    # libclang spells each byte outside ASCII as an octal escape.
    spelled = literals[0].name.encode("latin-1", "backslashreplace").decode("unicode_escape")
    return spelled.partition('"')[2][:-1] if "\\" in literals[0].name else string_value(spelled)
