"""Decides how a compiler may treat a kernel, and writes its fake."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from migrator.api import CannotPort, Port, Registration, Span
from migrator.api.python import BodyPrinter, ValueType, code, signature, syntax
from migrator_rules.lift.fakes.origins import Behaviour, needs_data
from migrator_rules.lift.fakes.slicing import Slicer
from migrator_rules.lift.program import Program
from migrator_rules.lift.registering.module import Definitions

_PLAIN = ("tensor", "int", "float", "bool", "string", "dtype", "optional", "list")


class Plan(NamedTuple):
    """`kind` says what torch.compile may do with a function that Python binds.

    "composite": trace into it. "raw": call it as one op, whose results `fake` describes.
    "opaque": break the graph, for the reason in `why`.
    """

    kind: str
    fake: str = ""  # the name of the Python function
    why: str = ""
    at: Span | None = None


class _FakePrinter(BodyPrinter):
    def __init__(self, fakes: Fakes, routine: code.Routine) -> None:
        super().__init__(routine, fakes.definitions.width)
        self._fakes = fakes

    def helper(self, name: str, *arguments: ast.expr) -> ast.expr:
        return syntax.called(ast.Name(self._fakes.definitions.helper(name)), arguments)

    def special(self, value: code.Expression) -> ast.expr | None:
        match value:
            case code.Invoke() if needs_data(value):
                raise CannotPort("the data of a tensor")
            case code.Operate(operator="[]" | "*", operands=(first, *_)) if (
                first.type.kind == "pointer"
            ):
                raise CannotPort("data that it reads through a pointer")
            case code.Invoke(receiver=None) if value.target:
                name = self._fakes.function(self._fakes.slicer.slices[value.target])
                return syntax.called(ast.Name(name), self.values(value.arguments))
            case code.Invoke(target="") if value.type.kind == "options" and _names_gpu(value):
                raise CannotPort("the current GPU")
            case code.Convert(type_) if type_.kind in ("options", "device") and _names_gpu(value):
                raise CannotPort("the current GPU")
        return super().special(value)


def _names_gpu(value: code.Expression) -> bool:
    return any(isinstance(x, code.Enumerator) and x.name == "CUDA" for x in value.walk())


class Fakes:
    """Adds each fake to `definitions`. Its Python may name torch, math and ctypes."""

    def __init__(
        self, port: Port, definitions: Definitions, program: Program | None = None
    ) -> None:
        self.program, self.definitions = program or Program(port), definitions
        self.slicer = Slicer(self.program)
        self._behaviours: dict[tuple[int, ...], Behaviour] = {}

    def _behaviour_of(self, kernels: Sequence[code.Routine]) -> Behaviour:
        """The program keeps its routines alive, so their ids name them."""
        key = tuple(map(id, kernels))
        if key not in self._behaviours:
            self._behaviours[key] = Behaviour(self.program, kernels)
        return self._behaviours[key]

    def records_gradient(self, kernels: Mapping[str, list[code.Routine]]) -> bool:
        """Whether autograd follows ATen calls from the arguments to the results."""
        every = [routine for versions in kernels.values() for routine in versions]
        behaviour = self._behaviour_of(every)
        return behaviour.records_gradient and not behaviour.returns_input

    def kernels_of(self, registration: Registration) -> list[code.Routine]:
        match self.program.bound_at(registration):
            case [bound]:
                return self.program.versions(bound.routine, registration.path)
        return []

    def plan_for_all(self, bindings: Sequence[Registration], *, writes: bool) -> Plan:
        """For the kernels that the branches of an #if bind to one name, which share its Python."""
        before = dict(self.definitions.texts)
        plans = [self.plan(binding, writes=writes) for binding in bindings]
        if len(set(plans)) == 1:
            return plans[0]
        self.definitions.texts = before
        if all(plan.kind == "raw" for plan in plans):
            kernels = {x.id: x for binding in bindings for x in self.kernels_of(binding)}
            for binding in bindings:
                own = self.kernels_of(binding)[0]
                if all(self.slicer.hands_over(own, other) for other in kernels.keys() - {own.id}):
                    return self.plan(binding, writes=writes)
        unlike = Plan("opaque", why="an #if binds it to kernels that no one fake describes")
        return next((plan for plan in plans if plan.kind == "opaque"), unlike)

    def plan(self, binding: Registration, *, writes: bool, parameters: Sequence[str] = ()) -> Plan:
        """`writes` says that the op's schema marks a tensor as written.

        `parameters` are the fake's, with their defaults, if the schema has any.
        """
        kernels = self.kernels_of(binding)
        if not kernels or not any(x.type.holds("tensor") for x in kernels[0].parameters):
            return Plan("opaque")
        behaviour = self._behaviour_of(kernels)
        if not all(_is_plain(parameter.type) for parameter in kernels[0].parameters):
            return Plan("opaque", why="an argument is not of a type that the compiler passes")
        result = kernels[0].result
        is_traceable = _gives_tensors(result) or (writes and result.kind == "void")
        if not behaviour.is_raw and not behaviour.obstacles and is_traceable:
            # Inside C++, the compiler can only fail at such a call: it cannot break its graph.
            if call := behaviour.data_dependent_call:
                return Plan("opaque", why=f"the size that `{call}` gives depends on data")
            if not behaviour.reads_sizes:
                return Plan("composite")
            if behaviour.records_gradient:
                return Plan("opaque", why="it reads sizes, which C++ cannot keep symbolic")
        if behaviour.records_gradient and not behaviour.returns_input and not behaviour.obstacles:
            return Plan("opaque", why="gradients flow through the ATen calls beside its raw code")
        try:
            fake = self.fake(binding.name, {"": kernels}, writes=writes, parameters=parameters)
        except CannotPort as error:
            return Plan("opaque", why=error.why, at=error.at)
        return Plan("raw", fake)

    def fake(
        self,
        name: str,
        kernels: Mapping[str, list[code.Routine]],
        *,
        writes: bool,
        parameters: Sequence[str] = (),
    ) -> str:
        """Define the fake of an op that has those kernels, by device type. Raises `CannotPort`."""
        every = [routine for versions in kernels.values() for routine in versions]
        behaviour, result = self._behaviour_of(every), every[0].result
        if behaviour.obstacles:
            raise CannotPort(behaviour.obstacles[0])
        if behaviour.returns_input:
            raise CannotPort("it may return an argument, or a view of one")
        if not (_gives_tensors(result) or (writes and result.kind == "void")):
            raise CannotPort("its results are not all tensors")
        if writes and (result.holds("list") or result.holds("optional")):
            raise CannotPort("it both writes a tensor and returns a list or an optional")
        before = dict(self.definitions.texts)
        try:
            return self._define(f"_{name.lstrip('_')}_fake", kernels, list(parameters))
        except CannotPort as error:
            self.definitions.texts = before
            raise CannotPort(f"its results depend on {error.why}", at=error.at) from None

    def _define(
        self, name: str, kernels: Mapping[str, list[code.Routine]], parameters: list[str]
    ) -> str:
        firsts = {device: versions[0] for device, versions in kernels.items()}
        slices = {x: self.slicer.slice_of(y.id, y.source, y.name) for x, y in firsts.items()}
        model = next(iter(firsts.values()))
        own = [syntax.python_name(parameter.name) for parameter in model.parameters]
        names = [x.partition("=")[0] for x in parameters if x != "*"] or own
        if len(names) != len(own):
            raise CannotPort("arguments that differ from those of its schema")
        bodies = [(x.parameters, x.body) for x in slices.values()]
        same_names = all(x.parameters == model.parameters for x in firsts.values())
        if names == own and same_names and all(body == bodies[0] for body in bodies):
            body = _FakePrinter(self, next(iter(slices.values()))).body()
        else:
            body = syntax.indented(self._by_device(firsts, slices, names))
        width = self.definitions.width
        return self.definitions.define(
            name, lambda x: [*signature(x, parameters or own, width), *body]
        )

    def _by_device(
        self,
        kernels: Mapping[str, code.Routine],
        slices: Mapping[str, code.Routine],
        names: list[str],
    ) -> list[str]:
        """The last kernel also answers for the devices that have none, such as "meta"."""
        lines: list[str] = []
        room = self.definitions.width - 2 * len(syntax.INDENT)
        for index, (device, kernel) in enumerate(kernels.items(), 1):
            pairs = list(zip(kernel.parameters, names, strict=True))
            passed = [ast.Name(x) for own, x in pairs if own in slices[device].parameters]
            call = syntax.called(ast.Name(self.function(slices[device], device)), passed)
            result = syntax.laid_out("return ", call, "", room)
            tensor = next((x for own, x in pairs if own.type.kind == "tensor"), "")
            if index < len(kernels) and not tensor:
                raise CannotPort("the device of a tensor in a list")
            test = f'if {tensor}.device.type == "{device}":'
            lines += [test, *syntax.indented(result)] if index < len(kernels) else result
        return lines

    def function(self, routine: code.Routine, device: str = "") -> str:
        body, width = _FakePrinter(self, routine).body(), self.definitions.width
        names = [syntax.python_name(parameter.name) for parameter in routine.parameters]
        stem = routine.name.lstrip("_") or "kernel"
        stem += f"_{device}" if device not in stem else ""
        wanted = f"_{stem}_results" if routine.result.holds("tensor") else f"_{stem}"
        return self.definitions.define(wanted, lambda x: [*signature(x, names, width), *body])


def _is_plain(type_: ValueType) -> bool:
    is_wide_unsigned = type_.is_unsigned and type_.bits == 64
    is_converted = is_wide_unsigned or type_.is_enum
    return type_.kind in _PLAIN and not is_converted and all(map(_is_plain, type_.items))


def _gives_tensors(result: ValueType) -> bool:
    return result.kind == "tensor" or (
        bool(result.items) and all(map(_gives_tensors, result.items))
    )
