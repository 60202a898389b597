"""Gives a ported op a fake kernel, so that torch.compile and torch.export can trace it.

The fake is the kernel's host code, cut down to what decides the sizes, strides, dtypes and devices
of the results. An op that has a fake keeps it. If a size depends on data, the op gets none and
keeps its graph break, and the report says why.

Before:

    at::Tensor row_sums(const at::Tensor& x) {
      auto sums = at::zeros({x.size(0)}, x.options());

After:

    def _row_sums_fake(x):
        sums = x.new_zeros([x.size(0)])
        return sums


    torch.library.register_fake("demo::row_sums", _row_sums_fake)
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from migrator.api import (
    CannotPort,
    Fact,
    Finding,
    Operation,
    Phase,
    Port,
    Registration,
    Rewrite,
    Schema,
    Unit,
    fix,
    note,
    on_project,
    on_unit,
    parse_schema,
    rewrites_between,
)
from migrator.api.build import ShipFile
from migrator.api.python import code
from migrator_rules.lift.determinism.schemas import registered_now
from migrator_rules.lift.fakes.plan import Fakes
from migrator_rules.lift.host_code import host_code
from migrator_rules.lift.program import Program
from migrator_rules.lift.python_uses import Scripts
from migrator_rules.lift.registering.loading import Home, Loaders
from migrator_rules.lift.registering.module import HEADING, Module
from migrator_rules.lift.registering.schemas import full_name, python_parameters
from migrator_rules.registration.flow_graph import DataFlow, Writes, parameter, writes_in

# The keys under which a fake can stand in, each with its device. The last answers for any other.
_DEVICES = {
    "CUDA": "cuda",
    "MPS": "mps",
    "XPU": "xpu",
    "CPU": "cpu",
    "CompositeExplicitAutograd": "",
}
_REGISTERS_FAKES = re.compile(r"register_(fake|meta)|impl_abstract|[\"']Meta[\"']")

# For the private ops of lifted code, whose kernels are registered for every device.
_NO_FAKE = '''def {}(*args):
    """Make the compiler break its graph, where it would run the kernel on tensors with no data."""
    raise NotImplementedError("this op has no fake kernel")'''


@on_unit()
def read_host_code(unit: Unit) -> Iterator[Fact]:
    yield from host_code(unit)


@on_project(Phase.PYTHON)
def add_fakes(port: Port) -> Iterator[Finding | Rewrite | Operation]:
    by_name: dict[str, list[Registration]] = defaultdict(list)
    for registration in port.project.registrations:
        if registration.has_kernel and not registration.key.startswith(("Autograd", "Autocast")):
            by_name[full_name(port, registration)].append(registration)
    done = set(port.sources) - port.unfinished
    writer = _Writer(port)
    for name, kernels in by_name.items():
        if all(x.key in _DEVICES and x.path in done and not x.stable for x in kernels):
            yield from writer.add(name, kernels)
    yield from writer.edits()


class _Writer:
    def __init__(self, port: Port) -> None:
        self._port, self._draft = port, port.workspace.fork()
        self._scripts = Scripts(port, self._draft)
        self._modules: dict[str, tuple[Home, Module]] = {}

    @cached_property
    def _loaders(self) -> Loaders:
        return Loaders(self._port, self._scripts)

    @cached_property
    def _program(self) -> Program:
        return Program(self._port)

    @cached_property
    def _schemas(self) -> dict[str, Schema]:
        """As they are after the port, with the marks of the inferred ones."""
        parsed = ((x.op, parse_schema(x.schema)) for x in registered_now(self._port) if x.schema)
        return {".".join(filter(None, (op, x.overload))): x for op, x in parsed if x}

    @cached_property
    def _writes(self) -> Writes:
        return writes_in(*self._port.facts(DataFlow))

    def add(self, name: str, kernels: list[Registration]) -> Iterator[Finding]:
        first = kernels[0]
        place = first.span
        home = self._home(first)
        if home is None or name not in self._schemas or self._may_have_fake(first.op):
            return
        if home.path not in self._modules:
            text = self._draft.read_or_none(home.path)
            self._modules[home.path] = home, Module.continuing(text, self._loaders.width(home))
        module = self._modules[home.path][1]
        try:
            fake = self._fake(
                Fakes(self._port, module, self._program), self._schemas[name], kernels
            )
        except CannotPort as error:
            text = (
                f"{name} gets no fake kernel, so torch.compile breaks its graph there: {error.why}"
            )
            yield note(error.at or place, text, "Write one with torch.library.register_fake.")
            if not re.search(
                rf'"{first.name}",\s*torch.library.fallthrough_kernel', module.existing
            ):
                return
            fake = module.define("_no_fake", lambda free: _NO_FAKE.format(free).split("\n"))
        lines = module.statement("torch.library.register_fake(A, B)", json.dumps(name), fake)
        definitions = (
            x for x in self._port.project.registrations if x.op == first.op and x.kind == "def"
        )
        is_certain = any(self._loaders.always_defines(home, x) for x in definitions)
        module.register(lines, only_with="" if is_certain else first.op)
        self._loaders.import_after_loads(home)
        yield fix(at=place)

    def _home(self, kernel: Registration) -> Home | None:
        """An op is ported without a fake if there is no place for one."""
        try:
            home = self._loaders.home_of(kernel.path)
        except CannotPort:
            return None
        is_unshipped = home.library and ShipFile(
            self._port.build, home.library, home.path
        ).obstacle(self._draft)
        return None if is_unshipped else home

    def _may_have_fake(self, op: str) -> bool:
        """A file that registers fakes and spells the name may do so in a way that is not seen."""
        name = re.compile(rf"[\"':]{op.rpartition('::')[2]}[\"'.]")
        texts = (text for text in self._scripts.texts.values() if not text.startswith(HEADING))
        if any(_REGISTERS_FAKES.search(text) and name.search(text) for text in texts):
            return True
        uses = self._port.project.python.named(op, aside=True)
        return any(use.role in ("fake", "kernel") for use in uses)

    def _fake(self, fakes: Fakes, schema: Schema, kernels: list[Registration]) -> str:
        ordered = sorted(kernels, key=lambda kernel: list(_DEVICES).index(kernel.key))
        routines = {_DEVICES[kernel.key]: fakes.kernels_of(kernel) for kernel in ordered}
        if not all(routines.values()) or len(routines) != len(kernels):
            raise CannotPort("one of its kernels could not be read")
        if any(result.type != result.plain_type for result in schema.returns):
            raise CannotPort("it returns an argument, or a view of one")
        if len(schema.arguments) != len(next(iter(routines.values()))[0].parameters):
            raise CannotPort("it takes the determinism setting")
        if any(x.op == kernels[0].op and x.schema for x in self._port.project.registrations):
            self._refuse_unmarked_writes(schema, [versions[0] for versions in routines.values()])
        if (
            schema.returns
            and fakes.records_gradient(routines)
            and not self._has_autograd(kernels[0])
        ):
            raise CannotPort("gradients flow through its ATen calls, and a fake would hide them")
        has_defaults = any(x.default or x.is_keyword_only for x in schema.arguments)
        return fakes.fake(
            schema.name,
            routines,
            writes=any(argument.is_written for argument in schema.arguments),
            parameters=python_parameters(schema) if has_defaults else (),
        )

    def _has_autograd(self, kernel: Registration) -> bool:
        """Whether C++, the project's Python or lifted code decides the op's gradient."""
        project = self._port.project
        in_cpp = (x.op == kernel.op and x.key.startswith("Autograd") for x in project.registrations)
        uses = project.python.named(kernel.op, aside=True)
        name = re.compile(rf'[":]{kernel.name}[".]')
        is_lifted = any(name.search(module.existing) for _, module in self._modules.values())
        return any(in_cpp) or is_lifted or any(use.role == "autograd" for use in uses)

    def _refuse_unmarked_writes(self, schema: Schema, kernels: list[code.Routine]) -> None:
        """With a fake, the compiler would believe a schema that was written by hand."""
        for kernel in kernels:
            for index, argument in enumerate(schema.arguments):
                key = parameter(kernel.id.removeprefix(f"{kernel.key} "), index)
                if argument.is_tensor and not argument.is_written:
                    if self._writes.is_possible(key):
                        raise CannotPort(
                            f"it may write `{argument.name}`, which its schema does not say"
                        )

    def edits(self) -> Iterator[Rewrite | Operation]:
        self._scripts.save()
        for path, (home, module) in self._modules.items():
            if module.sections:
                self._draft.write(path, module.text())
                yield from [ShipFile(self._port.build, home.library, path)] if home.library else []
        yield from rewrites_between(self._port.workspace, self._draft)
