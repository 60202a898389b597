"""Translates kernels, Functions and helpers into one Python module."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from migrator.api import CannotPort, Span, readable
from migrator.api.python import code, signature, syntax
from migrator_rules.lift.host_code import AutogradClass
from migrator_rules.lift.kernels.printer import KernelPrinter
from migrator_rules.lift.kernels.private_ops import PrivateOp, kernel_for
from migrator_rules.lift.program import Program
from migrator_rules.lift.registering.module import Module

_INDENT = len(syntax.INDENT)


def comment_lines(comment: Sequence[str]) -> list[str]:
    return [f"#{line}" for line in comment]


class Translation:
    """`in_python` holds the ids of the functions that reach a Function, and so cannot stay C++."""

    def __init__(self, program: Program, module: Module, in_python: set[str]) -> None:
        self.program, self.module, self._in_python = program, module, in_python
        self.namespace = ""  # of the private ops that are made next
        self.lifted: list[code.Routine] = []  # what C++ may no longer need
        self.classes: list[AutogradClass] = []
        self.private: dict[str, PrivateOp] = {}  # by the id of the function
        self.unfinished: list[CannotPort] = []  # the marked statements of a draft
        self._is_draft = program.port.request.partial
        self._open: list[str] = []

    def only_version(self, identity: str, source: str, name: str) -> code.Routine:
        versions = self.program.versions(identity, source)
        if not versions:
            raise CannotPort(f"the definition of `{name}`, which could not be read")
        if len(versions) > 1:
            raise CannotPort(f"`{name}`, which an #if defines in several ways", at=versions[0].span)
        return versions[0]

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Makes no draft, and takes back what was added if the code inside raises `CannotPort`."""
        before = dict(self.module.texts), [*self.lifted], [*self.classes], dict(self.private)
        was_draft, self._is_draft = self._is_draft, False
        try:
            yield
        except CannotPort:
            self.module.texts, self.lifted, self.classes, self.private = before
            raise
        finally:
            self._is_draft = was_draft

    def body(
        self, routine: code.Routine, forward: code.Routine | None = None, depth: int = 0
    ) -> list[str]:
        if routine.id in self._open:
            raise CannotPort(f"the recursion of `{routine.name}`")
        self._open.append(routine.id)
        try:
            return KernelPrinter(self, routine, self.module.width - depth * _INDENT, forward).body()
        finally:
            self._open.pop()

    def define(
        self, name: str, parameters: Sequence[str], body: list[str], comment: Sequence[str] = ()
    ) -> str:
        width = self.module.width
        return self.module.define(
            name, lambda free: [*comment_lines(comment), *signature(free, parameters, width), *body]
        )

    def function(self, routine: code.Routine, name: str = "") -> str:
        """Define the function in Python, and return its name there."""
        body = self.body(routine)
        self.lifted.append(routine)
        name = f"_{(name or routine.name).lstrip('_')}"
        return self.define(name, parameter_names(routine), body, routine.comment)

    def callee(self, call: code.Invoke, caller: code.Routine) -> str:
        """A helper beside its caller becomes Python if it can. Any other becomes a private op."""
        if call.target in self._in_python or any(x.type.kind == "context" for x in call.arguments):
            return self.function(self.only_version(call.target, caller.source, call.name))
        failure = None
        match self.program.versions(call.target, caller.source):
            case [routine] if call.target not in self.program.registrations:
                has_tensors = any(x.type.holds("tensor") for x in (call, *call.arguments))
                try:
                    if routine.source == caller.source or not has_tensors:
                        with self.attempt():
                            return self.function(routine)
                except CannotPort as error:
                    failure = error
        try:
            op = self.private.get(call.target) or self._private_op(call, caller.source)
        except CannotPort as error:
            is_op_like = any(argument.type.holds("tensor") for argument in call.arguments)
            raise (error if is_op_like else failure or error) from None
        return f"torch.ops.{op.namespace}.{op.name}"

    def _private_op(self, call: code.Invoke, source: str) -> PrivateOp:
        kernel = kernel_for(self.program, call, source)
        taken = {x.name for x in self.program.port.project.registrations}
        taken |= {op.name for op in self.private.values()}
        stem = f"_{call.name.lstrip('_')}"
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        name = next(name for name in names if name not in taken)
        op = self.private[call.target] = PrivateOp(self.namespace, name, source, kernel)
        return op

    def methods_of(
        self, call: code.Invoke, caller: code.Routine
    ) -> tuple[AutogradClass, code.Routine, code.Routine]:
        """The class whose `apply` is called, with its forward and its backward."""
        found = next((x for x in self.program.classes if x.forward == call.target != ""), None)
        if found is None or not found.backward:
            raise CannotPort("a Function that is a template, or whose methods are overloaded")
        forward, backward = (
            self.only_version(identity, caller.source, found.name)
            for identity in (found.forward, found.backward)
        )
        for parameter in forward.parameters[1:]:
            if parameter.type.holds("tensor") and parameter.type.holds("list"):
                why = f"the list of tensors `{parameter.name}`, which Python's Function ignores"
                raise CannotPort(why, at=forward.span)
        return found, forward, backward

    def function_class(self, call: code.Invoke, caller: code.Routine) -> tuple[str, code.Routine]:
        """Define the `torch.autograd.Function`, and return its name and its C++ forward."""
        found, forward, backward = self.methods_of(call, caller)
        if found.backward in self._open:  # Its backward applies it again.
            return found.name, forward
        lines: list[str] = []
        for method, parameters in (
            (forward, parameter_names(forward)),
            (backward, backward_parameters(backward)),
        ):
            head = signature(method.name, parameters, self.module.width - _INDENT)
            body = self.body(method, forward, depth=1)
            lines += ["", *comment_lines(method.comment), "@staticmethod", *head, *body]
        self.classes.append(found)
        name = self.module.define(
            found.name,
            lambda free: [
                *comment_lines(found.comment),
                f"class {free}(torch.autograd.Function):",
                *syntax.indented(lines[1:]),
            ],
        )
        if name != found.name and any(f"{found.name}.apply(" in line for line in lines):
            raise CannotPort(f"a second Function named `{found.name}`", at=found.span)
        return name, forward

    def draft_of(self, statement: code.Statement, error: CannotPort) -> list[str]:
        """Under --partial, a statement with no Python form stays as a comment, and raises."""
        if not self._is_draft:
            raise error from None
        self.unfinished.append(error)
        return [
            f"# TODO(migrate): Python has no form for {error.why}.",
            *(f"#   {line.strip()}" for line in self._spelled(statement.span).split("\n")),
            f"raise NotImplementedError({json.dumps(f'{error.why} is not ported')})",
        ]

    def _spelled(self, span: Span) -> str:
        return readable(self.program.port.project.text(span.path)[span.start : span.end])


def parameter_names(routine: code.Routine) -> list[str]:
    return [syntax.python_name(parameter.name) for parameter in routine.parameters]


def backward_parameters(backward: code.Routine) -> list[str]:
    context, gradients = parameter_names(backward)
    return [context, f"*{gradients}"]
