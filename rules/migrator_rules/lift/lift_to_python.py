"""Moves C++ autograd Functions, autocast kernels and symbolic Meta kernels to Python.

None of them has a stable form. This step turns legacy code into other legacy code, which is then
ported as usual. The Python goes into a module that is imported right after the library is loaded.
A raw kernel that it calls becomes a private op, as do its own statements that Python cannot run. A
source that is left empty is deleted.

Before:

    struct Twice : torch::autograd::Function<Twice> {
      static at::Tensor forward(AutogradContext* ctx, const at::Tensor& x) {
        at::AutoDispatchBelowADInplaceOrView below;
        return call_twice(x);
      }
      static variable_list backward(AutogradContext* ctx, variable_list grads) {
        return {grads[0] * 2};
      }
    };

After:

    def _twice_backward(ctx, *grads):
        return grads[0] * 2


    torch.library.register_autograd("demo::twice", _twice_backward)
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from migrator.api import (
    CannotPort,
    Fact,
    Finding,
    Operation,
    Phase,
    Port,
    Registration,
    Rewrite,
    Span,
    Superseded,
    Unit,
    Workspace,
    change,
    manual,
    on_project,
    on_unit,
    rewrites_between,
)
from migrator.api.build import RemoveSource, ShipFile
from migrator.api.python import code, effects
from migrator_rules.lift.host_code import host_code
from migrator_rules.lift.kernels.lifting import (
    DEFINITION,
    NO_CODE,
    Lifting,
    functions_that_apply,
    kind_of,
)
from migrator_rules.lift.kernels.removal import USING, Removal, has_code
from migrator_rules.lift.kernels.script_effects import had_any_effect, hidden_effect
from migrator_rules.lift.kernels.translation import Translation
from migrator_rules.lift.program import Program, calls_in
from migrator_rules.lift.python_uses import Scripts
from migrator_rules.lift.registering.loading import Loaders
from migrator_rules.lift.registering.module import Module

_ADVICE = (
    "Move that into a function of tensors and numbers, which then becomes an op, or write this "
    "kernel in Python by hand; --partial makes a draft."
)
_NEEDS_MORE = (
    "`needs_input_grad` now holds for each input that requires a gradient, even where "
    "torch.autograd.grad asks only for others, so this check may fail there; detach that input"
)


@on_unit()
def read_host_code(unit: Unit) -> Iterator[Fact]:
    yield from host_code(unit)


@on_project(Phase.PREPARE)
def lift(port: Port) -> Iterator[Finding | Rewrite | Operation]:
    program = Program(port)
    in_python = functions_that_apply(program)
    draft = port.workspace.fork()
    scripts, removal = Scripts(port, draft), Removal(program)
    loaders: Loaders | None = None
    is_refused = False
    liftings: dict[str, Lifting] = {}
    for registration in port.project.registrations:
        kind = registration.path in port.sources and kind_of(program, registration, in_python)
        if not kind:
            continue
        try:
            loaders = loaders or Loaders(port, scripts)
            home = loaders.home_of(registration.path, imports_itself=registration.kind == "pybind")
            if home.path not in liftings:
                module = Module.continuing(draft.read_or_none(home.path), loaders.width(home))
                liftings[home.path] = Lifting(
                    Translation(program, module, in_python), home, removal
                )
            yield from liftings[home.path].lift(registration, kind)
            loaders.import_after_loads(home)
        except CannotPort as error:
            if kind in NO_CODE:  # The other rules port it as it stands, or say why not.
                continue
            refusal = _refusal(registration, kind, error)
            yield dataclasses.replace(refusal, facts=tuple(_superseded(program, in_python)))
            is_refused = True
    if is_refused or not removal.edits:
        return
    for lifting in liftings.values():
        lifting.register_private_ops()
    yield from _remove_lifted(list(liftings.values()), removal, in_python)
    scripts.save()
    for path, lifting in liftings.items():
        draft.write(path, lifting.translation.module.text())
        if lifting.home.library:
            yield ShipFile(port.build, lifting.home.library, path)
        for gap in lifting.translation.unfinished:
            text = f"Python has no form for {gap.why}, so the draft in {path} raises there"
            yield manual(gap.at or Span(path, 0, 0), text, "Finish the draft.")
    yield from _write_cpp(port, draft, removal)
    yield from rewrites_between(port.workspace, draft)


@on_project(Phase.CHECK)
def report_script_effects(port: Port) -> Iterator[Finding]:
    own = (x for x in port.project.registrations if x.path in port.sources)
    if trusted := [x for x in own if had_any_effect(port, x)]:
        program = Program(port)
        for registration in trusted:
            if effect := hidden_effect(program, registration):
                yield change(
                    registration.span,
                    f"TorchScript may now drop, merge or reorder calls of {registration.op}, which "
                    f'{effect}; define it in Python with alias_analysis="CONSERVATIVE"',
                )


def _refusal(registration: Registration, kind: str, error: CannotPort) -> Finding:
    place = error.at or registration.span
    reason = error.why if error.advice else f"Python has no form for {error.why}"
    text = f"the {kind} kernel of {registration.name} cannot move to Python: {reason}"
    return manual(place, text, error.advice or _ADVICE)


def _superseded(program: Program, in_python: set[str]) -> Iterator[Superseded]:
    """What is to move to Python need not be ported, so its other blockers would mislead."""
    project, pending = program.port.project, sorted(in_python)
    for registration in project.registrations:
        if kind_of(program, registration, in_python) not in ("", DEFINITION):
            start = project.text(registration.path).rfind("\n", 0, registration.start) + 1
            yield Superseded(Span(registration.path, start, registration.end))
            pending += [bound.routine for bound in program.bound_at(registration)]
    pending += [identity for found in program.classes for identity in found.methods]
    for routine in (version for identity in pending for version in program.versions(identity)):
        yield Superseded(routine.span)
    for found in program.classes:
        yield Superseded(found.span)
    for path in {found.span.path for found in program.classes}:
        usings = USING.finditer(project.text(path))
        yield from (Superseded(Span(path, *using.span())) for using in usings)


def _remove_lifted(
    liftings: list[Lifting], removal: Removal, in_python: set[str]
) -> Iterator[Finding]:
    translations = [lifting.translation for lifting in liftings]
    classes = {found for translation in translations for found in translation.classes}
    program = translations[0].program
    for found in classes:
        methods = (x.span for identity in found.methods for x in program.versions(identity))
        for span in (found.span, *(x for x in methods if not found.span.covers(x))):
            removal.definition(span)
    lifted = [routine for translation in translations for routine in translation.lifted]
    # The project's C++ API stays where it can.
    removal.unused(x for x in lifted if x.id in in_python or not _is_api(program, x.key, x.span))
    for routine in (x for x in lifted if x.id in in_python):
        for use in removal.remaining_uses(routine)[:1]:
            text = f"{routine.name} moves to Python with its Function, but this C++ still uses it"
            yield manual(use, text, "Call the op through the dispatcher here.")
    for found in classes:
        for caller, call in program.callers.get(found.forward, ()):
            if call.at and not removal.is_removed(call.at) and caller not in lifted:
                text = f"{found.name} moves to Python, but no op or binding reaches this use of it"
                yield manual(call.at, text, f"Register {caller.name} as an op, or delete it.")
    for found in classes:
        for backward in program.versions(found.backward):
            yield from (change(span, _NEEDS_MORE) for span in _checks_of_needs(backward))
    for routine in removal.public:
        yield change(routine.span, f"the C++ function {routine.qualified} is gone; call its op")


def _checks_of_needs(backward: code.Routine) -> Iterator[Span]:
    """The branches that raise because an input needs a gradient."""
    for part in backward.body.walk():
        if isinstance(part, code.If) and effects.always_raises(part.then):
            if any(call.name == "needs_input_grad" for call in calls_in(part.condition)):
                yield part.span


def _is_api(program: Program, key: str, span: Span) -> bool:
    """Whether a source defines it, and a header names it."""
    project, name = program.port.project, key.rpartition("::")[2]
    headers = project.closure(span.path)[1:] if span.path in project.sources else []
    return "@" not in key and any(f"{name}(" in project.text(header) for header in headers)


def _write_cpp(port: Port, draft: Workspace, removal: Removal) -> Iterator[Operation]:
    """A source with no code left is deleted, unless a library would be left with no source."""
    texts = dict(removal.texts())
    empty = {x for x, text in texts.items() if x in port.project.sources and not has_code(text)}
    for path, text in texts.items():
        operation = RemoveSource(port.build, path)
        is_needed = any(library.sources <= empty for library in port.build.builders_of(path))
        draft.write(path, text)
        if path in empty and not is_needed and port.build.builders_of(path):
            without = draft.fork()
            without.remove(path)
            if not operation.obstacle(without):
                draft.remove(path)
                yield operation
