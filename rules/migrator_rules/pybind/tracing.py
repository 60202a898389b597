"""Decides which functions of a module torch.compile may put into a graph."""

from __future__ import annotations

import builtins
from collections.abc import Mapping
from dataclasses import dataclass, field

from migrator.api import Finding, Port, Registration, note
from migrator_rules.lift.fakes.plan import Fakes
from migrator_rules.lift.registering.module import Definitions
from migrator_rules.pybind.members import RESERVED_NAMES, Function
from migrator_rules.pybind.python_module import PythonModule
from migrator_rules.registration.definitions import Inferred

_RAW_KEY = (
    "CompositeExplicitAutograd"  # one kernel for every device, which a compiler may not enter
)
# These reach the op unconverted, so a fake sees the arguments that the C++ does.
_PLAIN_KINDS = {"tensor", "bool", "int", "float", "string", "dtype", "optional", "list", "sizes"}


@dataclass
class Tracing:
    traceable: set[str] = field(default_factory=set)  # names of ops
    fakes: dict[str, str] = field(default_factory=dict)  # for each raw op, its fake's name
    definitions: list[str] = field(default_factory=list)  # the fakes, as Python
    keys: dict[Inferred, str] = field(default_factory=dict)
    notes: list[Finding] = field(default_factory=list)


def plan_tracing(port: Port, module: PythonModule, schemas: Mapping[Inferred, str]) -> Tracing:
    tracing = Tracing()
    taken = "".join(f"{name} = None\n" for name in (*RESERVED_NAMES, *module.by_name))
    fakes = Fakes(port, Definitions(taken))
    # A fake shares its globals with the module's functions, and may call any builtin.
    hidden = {name for name in module.by_name if hasattr(builtins, name)} - {"__doc__"}
    for members in module.by_name.values():
        # Overloads have an op each. The branches of an #if give one op several kernels.
        functions = [x for x in members if isinstance(x, Function) and _is_plain(x)]
        bindings = [found for x in functions if (found := _registration_of(port, x))]
        if len(bindings) != len(members) or len({x.op for x in functions}) != 1:
            continue
        function = functions[0]
        earlier = dict(fakes.definitions.texts)
        plan = fakes.plan_for_all(bindings, writes=any("!" in schemas[x.schema] for x in functions))
        texts = fakes.definitions.texts.values()
        if any(f"{name}(" in text.replace(f".{name}(", "") for name in hidden for text in texts):
            fakes.definitions.texts = earlier
        elif plan.kind != "opaque":
            tracing.traceable.add(function.op)
            if plan.kind == "raw":
                tracing.fakes[function.op] = plan.fake
                tracing.keys |= {x.schema: _RAW_KEY for x in functions}
        elif plan.why:
            # The report groups equal notes, so only a place inside a kernel gets the name.
            where = f"at {function.name}" if plan.at else "here"
            text = f"torch.compile breaks its graph {where}, as before: {plan.why}"
            tracing.notes.append(note(plan.at or function.place.span, text))
    tracing.definitions = list(fakes.definitions.texts.values())
    return tracing


def _is_plain(function: Function) -> bool:
    crossings = [*function.results, *(parameter.crossing for parameter in function.parameters)]
    return all(item.kind in _PLAIN_KINDS for crossing in crossings for item in crossing.walk())


def _registration_of(port: Port, function: Function) -> Registration | None:
    """The one whose brackets follow the function's `def`."""
    span = function.place.span
    text = port.project.text(span.path)
    later = (r for r in port.project.registrations if r.path == span.path and r.start >= span.end)
    return next((found for found in later if not text[span.end : found.start].strip()), None)
