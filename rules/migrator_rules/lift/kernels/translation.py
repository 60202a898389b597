"""Translates kernels, Functions and helpers into one Python module."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count

from migrator.api import CannotPort, Span, readable
from migrator.api.python import code, effects, signature, syntax
from migrator_rules.lift.host_code import AutogradClass
from migrator_rules.lift.kernels.outlining import Outliner, touches_data, with_calls
from migrator_rules.lift.kernels.printer import KernelPrinter, spread_lists
from migrator_rules.lift.kernels.private_ops import PrivateOp, kernel_for
from migrator_rules.lift.kernels.stretches import Stretch, Stretches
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

    @property
    def is_in_backward(self) -> bool:
        return any(found.backward in self._open for found in self.program.classes)

    def only_version(self, identity: str, source: str, name: str) -> code.Routine:
        versions = self.program.versions(identity, source)
        if not versions:
            raise CannotPort(f"the definition of `{name}`, which could not be read")
        # The #if in one body stays in C++ with all its branches, so any parse of it will do.
        if len(versions) > 1 and not all(
            x.span == versions[0].span and x.directives for x in versions
        ):
            raise CannotPort(f"`{name}`, which an #if defines in several ways", at=versions[0].span)
        return versions[0]

    @contextmanager
    def attempt(self, *, keep: bool = True) -> Iterator[None]:
        """Makes no draft. It takes back what was added on a `CannotPort`, or if not to `keep`."""
        before = dict(self.module.texts), [*self.lifted], [*self.classes], dict(self.private)
        was_draft, self._is_draft = self._is_draft, False
        try:
            yield
        except CannotPort:
            keep = False
            raise
        finally:
            if not keep:
                self.module.texts, self.lifted, self.classes, self.private = before
            self._is_draft = was_draft

    def body(
        self,
        routine: code.Routine,
        forward: code.Routine | None = None,
        depth: int = 0,
        *,
        whole: bool = False,
    ) -> list[str]:
        """Unless it must move `whole`, the statements with no Python form become private ops."""
        if routine.id in self._open:
            raise CannotPort(f"the recursion of `{routine.name}`")
        self._open.append(routine.id)
        width = self.module.width - depth * _INDENT
        try:
            if not whole and routine.qualified and not routine.is_template:
                routine = self._with_private_ops(routine, forward)
            return KernelPrinter(self, routine, width, forward).body()
        finally:
            self._open.pop()

    def _with_private_ops(
        self, routine: code.Routine, forward: code.Routine | None
    ) -> code.Routine:
        """Keep in C++ one statement after another, until the rest translates or none can stay."""
        stretches, kept = Stretches(self.program, routine), list[Stretch]()
        pending = list(stretches.chains)
        while pending or (pending := self._stopping(stretches, kept, forward)):
            try:
                wider = stretches.adding(kept, pending.pop(0))
                with self.attempt(keep=False):
                    self._outlined(stretches, wider, forward)
            except CannotPort:
                break
            if wider == kept and not pending:
                break
            kept = wider
        return self._outlined(stretches, kept, forward)

    def _stopping(
        self, stretches: Stretches, kept: list[Stretch], forward: code.Routine | None
    ) -> list[Span]:
        """The first statement that has no Python form, if there is one."""
        with self.attempt(keep=False):
            printer = KernelPrinter(self, self._outlined(stretches, kept, forward), 0, forward)
            with suppress(CannotPort):
                printer.body()
        return printer.stopped_at[:1]

    def _outlined(
        self, stretches: Stretches, kept: list[Stretch], forward: code.Routine | None
    ) -> code.Routine:
        routine, program = stretches.routine, self.program
        owner = next((x for x in program.classes if routine.id in x.methods), None)
        gone = {x.name for identity in self._in_python for x in program.versions(identity)}
        outliner, calls = Outliner(stretches, owner, forward, gone), []
        after = owner.span if owner and owner.span.covers(routine.span) else routine.span
        stem = f"{_snake_case(owner.name)}_{routine.name}" if owner else routine.name
        for stretch in kept:
            identity = f"{routine.id} at {stretch.span.start}"
            known = self.private.get(identity)
            name = known.name if known else self._free_name(f"{stem}_kernel")
            while not known and name[1:] in stretches.source.names:
                name = self._free_name(f"{name}_")
            new = outliner.outline(stretch, name[1:], identity)
            self.private[identity] = known or PrivateOp(
                self.namespace,
                name,
                routine.source,
                new.kernel,
                new.definitions,
                after,
                new.kept,
                is_composite=not touches_data(stretch),
            )
            calls.append((stretch, new.call))
        return with_calls(routine, calls) if calls else routine

    def define(
        self, name: str, parameters: Sequence[str], body: list[str], comment: Sequence[str] = ()
    ) -> str:
        width = self.module.width
        return self.module.define(
            name, lambda free: [*comment_lines(comment), *signature(free, parameters, width), *body]
        )

    def function(self, routine: code.Routine, name: str = "", *, whole: bool = False) -> str:
        """Define the function in Python, and return its name there."""
        body = self.body(routine, whole=whole)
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
                            return self.function(routine, whole=True)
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
        name = self._free_name(call.name)
        op = self.private[call.target] = PrivateOp(self.namespace, name, source, kernel)
        return op

    def _free_name(self, wanted: str) -> str:
        taken = {x.name for x in self.program.port.project.registrations}
        taken |= {op.name for op in self.private.values()}
        stem = f"_{wanted.lstrip('_')}"
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        return next(name for name in names if name not in taken)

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
        inputs = len(forward.parameters) - 1
        if len(call.parameters) < inputs and _fewest_gradients(backward) < inputs:
            raise CannotPort("an `apply` that leaves out an argument, which then has no gradient")
        if len(spread_lists(call)) > 1:
            raise CannotPort("a `forward` that takes two lists of tensors", at=forward.span)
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
            body = self.body(method, forward, depth=1)
            if method is forward and (lists := spread_lists(call)):
                parameters, unpacking = _with_list(parameters, lists[0] + 1)
                body[:0] = syntax.indented(unpacking)
            head = signature(method.name, parameters, self.module.width - _INDENT)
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


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def _fewest_gradients(backward: code.Routine) -> int:
    """How many the backward is sure to return."""
    returns = (x.value for x in effects.own_parts(backward.body) if isinstance(x, code.Return))
    lists = (effects.without_conversions(value) for value in returns if value)
    lengths = (
        len(x.arguments) if isinstance(x, code.Construct) and x.is_literal else 0 for x in lists
    )
    return min(lengths, default=0)


def _with_list(names: list[str], at: int) -> tuple[list[str], list[str]]:
    """Python's Function sees only tensors that are passed singly. Returns parameters and lines."""
    starred = [f"*{names[at]}", *names[at + 1 :]]
    if len(starred) == 1:
        return names[:at] + starred, []
    return [*names[:at], "*_rest"], [f"{', '.join(starred)} = _rest"]


def parameter_names(routine: code.Routine) -> list[str]:
    names = [syntax.python_name(parameter.name) for parameter in routine.parameters]
    is_unnamed = names[:1] == ["arg0"] and routine.parameters[0].type.kind == "context"
    is_free = {"arg0", "ctx"}.isdisjoint({*names[1:], *routine.body.variables})
    return ["ctx", *names[1:]] if is_unnamed and is_free else names


def backward_parameters(backward: code.Routine) -> list[str]:
    context, gradients = parameter_names(backward)
    return [context, f"*{gradients}"]
