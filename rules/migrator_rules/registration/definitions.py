"""Writes the schema of a function that had none, and the calls that register it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from migrator.api import (
    Call,
    CannotPort,
    Finding,
    Node,
    Span,
    Unit,
    fix,
    quote,
    remove,
    replace,
    span_of,
)
from migrator_rules.registration.boundary import is_tuple
from migrator_rules.registration.kernels import Kernel, string_in


class Inferred(NamedTuple):
    """A fact. Every tensor is marked as written until `written-tensors` knows better."""

    path: str
    name: str
    function: str  # the kernel's key in the data flow
    parameters: tuple[tuple[str, str], ...]  # type and name
    returns: str
    was_public: bool  # callers could see the schema before the port

    def schema(self, written: Collection[int] | None = None) -> str:
        listed, marks = [], 0
        for index, (type_, name) in enumerate(self.parameters):
            if type_.startswith("Tensor") and (written is None or index in written):
                mark = chr(ord("a") + marks % 26) * (marks // 26 + 1)
                type_, marks = type_.replace("Tensor", f"Tensor({mark}!)"), marks + 1
            listed.append(f"{type_} {name}")
        return f"{self.name}({', '.join(listed)}) -> {self.returns}"


def infer(path: str, name: str, kernel: Kernel, names: Sequence[str] | None = None) -> Inferred:
    """Without `names`, the parameters are `_0`, `_1` and so on, as torch itself infers them."""
    types = [each.schema for each in kernel.inputs]
    labels = [f"_{index}" for index in range(len(types))] if names is None else names
    results = ", ".join(each.schema for each in kernel.outputs)
    returns = f"({results})" if is_tuple(kernel.result) or not results else results
    parameters = tuple(zip(types, labels, strict=True))
    return Inferred(
        path, name, kernel.function.cursor.get_usr(), parameters, returns, names is None
    )


def literal_name(argument: Node) -> str:
    text = string_in(argument)
    if text is None:
        raise CannotPort(
            "the op's name is worked out at run time, so its schema cannot be written",
            "Register each op with a string literal.",
        )
    return text


class Definition(NamedTuple):
    name: str
    schema: str  # the arguments of `def`, with holes
    kernel: Kernel
    facts: tuple[Inferred, ...] = ()

    @classmethod
    def of(cls, argument: Node, kernel: Kernel, *, in_place: bool = True) -> Definition:
        """For a registration that takes either a whole schema or a bare name."""
        text = literal_name(argument)
        if "(" not in text:
            return cls.inferred(infer(span_of(argument).path, text, kernel), kernel)
        schema = f"{argument}" if in_place else quote(text)
        return cls(text.partition("(")[0].strip(), schema, kernel)

    @classmethod
    def inferred(cls, fact: Inferred, kernel: Kernel) -> Definition:
        return cls(fact.name, quote(fact.schema()), kernel, (fact,))

    @property
    def impl(self) -> str:
        return f"impl({quote(self.name)}, {self.kernel.box()})"


def is_stamped(call: Call, unit: Unit) -> bool:
    """Whether the call stands in a macro whose parameters change it from use to use."""
    place = span_of(call)
    macro = unit.source(place.path).directive_at(place.start)
    return macro is not None and any(t.text in macro.params for t in unit.piece(place).tokens)


def define(call: Call, unit: Unit, definition: Definition, library: str = "") -> Finding:
    """Turns `m.def(...)` into `m.def(schema); m.impl(...)`, which without a key is a catch-all.

    `library` takes the kernel in place of the call's own receiver.
    """
    place = span_of(call.anchor or call).through(span_of(call.brackets or call))
    receiver = call.receiver
    is_plain = receiver and receiver.bare.kind == "DECL_REF_EXPR" and not receiver.dereferenced
    in_macro = unit.source(place.path).directive_at(place.start) is not None
    if is_stamped(call, unit):
        return _expand(call, unit, definition, library)
    if receiver and is_plain and call.node.statement and not in_macro:
        text = f"def({definition.schema});\n{library or receiver.text}.{definition.impl}"
    elif library:
        raise CannotPort(
            "a kernel for one dispatch key is defined in a chain of calls or in a macro",
            "Move the kernel to a TORCH_LIBRARY_IMPL block.",
        )
    else:
        text = f"def({definition.schema})\n.{definition.impl}"
    return fix(replace(place, text), facts=definition.facts)


def _expand(call: Call, unit: Unit, definition: Definition, library: str) -> Finding:
    """Each use of the macro needs a schema of its own, so the uses are written out."""
    own, function = span_of(call), definition.kernel.function
    macro = unit.source(own.path).directive_at(own.start)
    path, start = unit.tree.expanded(call.node.cursor.extent.end)
    run, last = unit.source(path).locate(start - 1)
    name = run.tokens[run.partner.get(last, last) - 1]
    body = [token.text for token in macro.run.tokens if token.text != ";"] if macro else []
    is_whole = macro and name.text == macro.macro and len(body) == len(unit.piece(own).tokens)
    is_plain = function.kind == "FUNCTION_DECL" and not function.cursor.specialized_template
    if not (macro and call.receiver and is_whole and is_plain):
        raise CannotPort(
            "a macro defines ops with their kernels, and each needs a registration of its own",
            "Write out the uses of this macro, and run again.",
        )
    (use,) = unit.macros_in(Span(path, name.start, name.end), name.text)
    named = definition._replace(kernel=Kernel(function, f"&{function.qualified}"))
    receiver = call.receiver.bare.name
    text = f"{receiver}.def({named.schema});\n{library or receiver}.{named.impl};"
    unused = Span(own.path, macro.start, macro.end)
    return fix(replace(use.statement, text), remove(unused), facts=definition.facts)
