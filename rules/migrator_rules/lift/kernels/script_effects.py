"""Finds the ops whose calls TorchScript would drop or merge once they are ported.

TorchScript takes an op with an inferred schema, or one from `RegisterOperators`, to have any
effect. It trusts the schema of an op that stable C++ defines, and only Python can tell it not to.
"""

from __future__ import annotations

import re

from migrator.api import Port, Registration, lex, parse_schema
from migrator.api.python import code
from migrator_rules.lift.program import Program

_EFFECTS = {
    "uses a file": re.compile(r"\b(_?w?f?open|f?read|f?write|mmap|basic_[io]?fstream)\b"),
    "draws random numbers": re.compile(
        r"\b(s?rand(n|int|perm|om_)?(_like)?|(normal|uniform|bernoulli)_?|multinomial"
        r"|\w+_distribution|\w*Generator)\b"
    ),
}
_SCRIPTS = re.compile(r"\bjit\b")


def method_of(port: Port, registration: Registration) -> str:
    """The name before its brackets, such as `def`."""
    run = lex(port.project.text(registration.path)).code
    return run.text(run.index_at(registration.start) - 1)


def had_any_effect(port: Port, registration: Registration) -> bool:
    is_definition = registration.kind == "def" and registration.has_kernel
    if not is_definition or registration.stable:
        return False
    return not registration.schema or method_of(port, registration) != "def"


def hidden_effect(program: Program, registration: Registration) -> str:
    """What the op does that its schema will not show; "" if nothing is seen."""
    pending = [bound.routine for bound in program.bound_at(registration)]
    for identity in pending:
        for part in (x for routine in program.versions(identity) for x in routine.body.walk()):
            if isinstance(part, code.Invoke) and part.target:
                pending += [part.target] * (part.target not in pending)
            elif isinstance(part, code.Invoke | code.Construct):
                name = part.qualified if isinstance(part, code.Invoke) else part.type.name
                if effect := next((x for x, form in _EFFECTS.items() if form.search(name)), ""):
                    return effect
            elif isinstance(part, code.Assign) and isinstance(part.target, code.Outer):
                return f"changes `{part.target.name}`"
    return "has no result" if _seems_idle(program, registration) else ""


def needs_python(program: Program, registration: Registration) -> bool:
    """Whether every scripted call of it would be dropped, in a project that uses TorchScript."""
    port = program.port
    if not had_any_effect(port, registration) or not program.bound_at(registration):
        return False
    kernels = program.versions(program.bound_at(registration)[0].routine)
    if not kernels or kernels[0].result.kind != "void" or not hidden_effect(program, registration):
        return False
    scripts = (path for path in port.project.files if path.endswith(".py"))
    return any(_SCRIPTS.search(port.project.text(path)) for path in scripts)


def _seems_idle(program: Program, registration: Registration) -> bool:
    """Whether its ported schema has no result and marks no write."""
    place = registration.path, registration.name
    text = registration.schema or program.inferred_schemas.get(place, "")
    schema = parse_schema(text)
    return schema is not None and not schema.returns and "!" not in text
