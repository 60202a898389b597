"""Keeps a `Scalar` in an op's schema, by a Python kernel that forwards to a private op.

The stable dispatcher cannot pass a Scalar, so the C++ kernel takes it as three exact numbers. The
Python kernel is registered right after the package loads the library.

Before:

    m.impl("plus", &plus);

After:

    m.impl("_plus_unpacked", stable_compat::boxed<&plus>());

    def _plus_kernel(x, n=1):
        return torch.ops.fixture._plus_unpacked(x, _scalar_parts(n))
"""

from __future__ import annotations

import json
from collections.abc import Iterator

from migrator.api import (
    Argument,
    CannotPort,
    Finding,
    Operation,
    Phase,
    Port,
    Registration,
    Rewrite,
    Schema,
    fix,
    on_project,
    parse_schema,
    rewrites_between,
)
from migrator.api.build import ShipFile
from migrator.api.python import signature, syntax
from migrator_rules.lift.determinism.schemas import registered_now
from migrator_rules.lift.python_uses import Scripts
from migrator_rules.lift.registering.loading import Loaders
from migrator_rules.lift.registering.module import Module
from migrator_rules.lift.registering.schemas import python_parameters
from migrator_rules.registration.scalars import Forwarded, private_name

_ADVICE = "Take a double, an int64_t or a 0-dim tensor, and change the schema to match."
_SCALAR_PARTS = [
    '    """A Scalar as the C++ takes it: its kind, and a high and a low part."""',
    "    if isinstance(number, complex):",
    "        return [3, number.real, number.imag]",
    "    if isinstance(number, bool | float):",
    "        return [0 if isinstance(number, bool) else 2, 0, number]",
    "    if number is not None and not -(2**63) <= number < 2**63:",
    '        raise RuntimeError("a scalar must fit in int64_t")',
    "    return None if number is None else [1, number // 2**32, number % 2**32]",
]


@on_project(Phase.SHIPPING)
def forward_scalars(port: Port) -> Iterator[Finding | Rewrite | Operation]:
    """Comes after the other rules that write to the same Python file."""
    if not (kernels := port.facts(Forwarded)):
        return
    draft = port.workspace.fork()
    scripts = Scripts(port, draft)
    loaders, definitions = Loaders(port, scripts), registered_now(port)
    for kernel in kernels:
        registration = _registration_of(port, kernel)
        try:
            home = loaders.home_of(registration.path)
        except CannotPort as error:
            why = f"an op that takes a Scalar needs a Python kernel, but {error.why}"
            raise CannotPort(why, f"{error.advice} Or: {_ADVICE}", kernel.place) from None
        module = Module.continuing(draft.read_or_none(home.path), loaders.width(home))
        _register(module, registration, kernel, _schema_of(kernel, registration, definitions))
        draft.write(home.path, module.text())
        loaders.import_after_loads(home)
        yield from [ShipFile(port.build, home.library, home.path)] if home.library else []
        yield fix(at=kernel.place)
    scripts.save()
    yield from rewrites_between(port.workspace, draft)


def _registration_of(port: Port, kernel: Forwarded) -> Registration:
    place, name = kernel.place, kernel.name.rpartition("::")[2].partition(".")[0]
    own = (r for r in port.project.registrations if r.path == place.path and r.name == name)
    found = next((r for r in own if r.has_kernel and r.start >= place.start), None)
    if found is None or found.key.startswith(("Autograd", "Autocast", "ADInplace")):
        raise CannotPort("this kernel's Scalar cannot be passed from Python", _ADVICE, place)
    return found


def _schema_of(kernel: Forwarded, registration: Registration, known: list[Registration]) -> Schema:
    texts = (definition.schema for definition in known if definition.op == registration.op)
    overload = kernel.name.partition(".")[2]
    found = next((s for s in map(parse_schema, texts) if s and s.overload == overload), None)
    if found is None:
        why = "an op takes a Scalar, and its schema is not written out in the C++"
        raise CannotPort(why, _ADVICE, kernel.place)
    return found


def _register(
    module: Module, registration: Registration, kernel: Forwarded, schema: Schema
) -> None:
    namespace = registration.op.partition("::")[0]
    public = kernel.name.rpartition("::")[2]
    private = private_name(public)
    parts = module.define("_scalar_parts", lambda name: [f"def {name}(number):", *_SCALAR_PARTS])
    passed, arguments = [], []
    for argument in schema.arguments:
        name, is_scalar = syntax.python_name(argument.name), argument.type.startswith("Scalar")
        is_scalar = is_scalar and not argument.type.startswith("ScalarType")
        passed.append(f"{parts}({name})" if is_scalar else name)
        type_ = argument.type.replace("Scalar", "float[]") if is_scalar else argument.type
        arguments.append(Argument(type_, argument.name))
    call = syntax.filled(f"torch.ops.{namespace}.{private}({', '.join(passed)})")
    body = syntax.indented(syntax.laid_out("return ", call, "", module.width - len(syntax.INDENT)))
    function = module.define(
        f"_{public.replace('.', '_').strip('_')}_kernel",
        lambda name: [*signature(name, python_parameters(schema), module.width), *body],
    )
    library, lines = module.library(namespace), []
    unpacked = json.dumps(str(Schema("", private, "", tuple(arguments), schema.returns)))
    if unpacked not in module.existing:
        lines += module.statement(f"{library}.define(A)", unpacked)
    key = json.dumps(registration.key or "CompositeImplicitAutograd")
    if (line := f"{library}.impl({json.dumps(public)}, {function}, {key})") not in module.existing:
        lines.append(line)
    module.register(lines)
