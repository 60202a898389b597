"""Writes the schema of a function that had none, and the calls that register it."""

from __future__ import annotations

import dataclasses
import keyword
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from migrator.api import (
    Call,
    CannotPort,
    Edit,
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
from migrator_rules.registration.kernels import Kernel, string_in, string_leak
from migrator_rules.registration.scalars import forwarding, private_name

_SCHEMA_KEYWORDS = ("Ellipsis", "NoneType")


class Inferred(NamedTuple):
    """A schema that the C++ did not spell. `written-tensors` settles which tensors it marks."""

    path: str
    name: str
    function: str  # the kernel's key in the data flow
    parameters: tuple[tuple[str, str], ...]  # type and name
    returns: str
    was_public: bool  # callers could see the schema before the port

    @property
    def is_documented(self) -> bool:
        """Whether a change to the schema concerns callers outside the project."""
        return self.was_public and not self.name.rpartition("::")[2].startswith("_")

    def schema(self, written: Collection[int] | None = None) -> str:
        """Without `written`, every tensor is marked."""
        listed, marks = [], 0
        for index, (type_, name) in enumerate(self.parameters):
            if type_.startswith("Tensor") and (written is None or index in written):
                mark = chr(ord("a") + marks % 26) * (marks // 26 + 1)
                type_, marks = type_.replace("Tensor", f"Tensor({mark}!)"), marks + 1
            listed.append(f"{type_} {name}")
        return f"{self.name}({', '.join(listed)}) -> {self.returns}"


class KeySlot(NamedTuple):
    """Where `impl` names a dispatch key, if a project rule gives the op's kernel one."""

    op: Inferred


Part = str | Inferred | KeySlot


class Registering(NamedTuple):
    """A fact: the code that replaces `span`, with its inferred schemas not yet written out."""

    span: Span
    parts: tuple[Part, ...]  # the strings may hold holes

    @property
    def schemas(self) -> list[Inferred]:
        return [part for part in self.parts if isinstance(part, Inferred)]


def register(span: Span, parts: Iterable[Part], *other_edits: Edit) -> Finding:
    fact = Registering(span, tuple(parts))
    shown = (part for part in fact.parts if not isinstance(part, KeySlot))
    text = "".join(part if isinstance(part, str) else quote(part.schema()) for part in shown)
    return fix(replace(span, text), *other_edits, facts=[fact, *fact.schemas])


def usable_names(names: Iterable[str], reserved: Collection[str] = ()) -> list[str]:
    """Distinct parameter names that both Python and torch's schema parser take."""
    usable: list[str] = []
    for index, name in enumerate(names):
        name = name if name.isascii() and name.isidentifier() else f"arg{index}"
        while keyword.iskeyword(name) or name in (*usable, *reserved, *_SCHEMA_KEYWORDS):
            name += "_"
        usable.append(name)
    return usable


def infer(path: str, name: str, kernel: Kernel, names: Sequence[str] | None = None) -> Inferred:
    """`names` are those of a pybind11 function's parameters. A library op keeps torch's own."""
    labels = [f"_{index}" for index in range(len(kernel.inputs))] if names is None else names
    results = ", ".join(output.schema for output in kernel.outputs)
    returns = f"({results})" if is_tuple(kernel.result) or not results else results
    parameters = tuple(zip((value.schema for value in kernel.inputs), labels, strict=True))
    key = kernel.function.cursor.get_usr()
    return Inferred(path, name, key, parameters, returns, was_public=names is None)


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
    schema: str | Inferred
    kernel: Kernel
    tags: str = ""  # a second argument of `def`, with holes

    @classmethod
    def of(cls, argument: Node, kernel: Kernel, *, in_place: bool = True) -> Definition:
        """For a registration that takes either a whole schema or a bare name."""
        text = literal_name(argument)
        if "(" not in text:
            return cls(text, infer(span_of(argument).path, text, kernel), kernel)
        schema = f"{argument}" if in_place else quote(text)
        return cls(text.partition("(")[0].strip(), schema, kernel)

    def differences(self, place: Span, unit: Unit) -> Iterator[Finding]:
        yield from string_leak(self.kernel, place, unit)
        yield from forwarding(self.kernel, self.name, place)

    def calls(self, joint: str) -> list[Part]:
        """`def(schema)`, then the joint, then `impl(name, kernel)`."""
        tags = f", {self.tags}" if self.tags else ""
        key = [KeySlot(self.schema)] if isinstance(self.schema, Inferred) else []
        name = private_name(self.name) if self.kernel.takes_scalar else self.name
        middle = f"{tags}){joint}impl({quote(name)}, "
        return ["def(", self.schema, middle, *key, f"{self.kernel.box()})"]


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
        joint = f";\n{library or receiver.text}."
    elif library:
        raise CannotPort(
            "a kernel for one dispatch key is defined in a chain of calls or in a macro",
            "Move the kernel to a TORCH_LIBRARY_IMPL block.",
        )
    else:
        joint = "\n."
    return register(place, definition.calls(joint))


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
    kernel = dataclasses.replace(definition.kernel, code=f"&{function.qualified}", has_comma=False)
    receiver = call.receiver.bare.name
    calls = definition._replace(kernel=kernel).calls(f";\n{library or receiver}.")
    unused = Span(own.path, macro.start, macro.end)
    return register(use.statement, [f"{receiver}.", *calls, ";"], remove(unused))
