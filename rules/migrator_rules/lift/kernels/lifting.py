"""Decides which registrations move to Python, and moves each with all that it needs."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator

from migrator.api import CannotPort, Finding, Port, Registration, Span, change, fix, lex
from migrator.api.python import APPLY, code, syntax
from migrator_rules.lift.host_code import Bound
from migrator_rules.lift.kernels.bindings import binding_of
from migrator_rules.lift.kernels.functional import formula_for, takes_formula
from migrator_rules.lift.kernels.private_ops import adapted
from migrator_rules.lift.kernels.removal import Removal
from migrator_rules.lift.kernels.script_effects import method_of, needs_python
from migrator_rules.lift.kernels.translation import Translation
from migrator_rules.lift.program import Program, calls_in
from migrator_rules.lift.registering.loading import Home
from migrator_rules.lift.registering.schemas import (
    full_name,
    inferred_schema,
    python_parameters,
    schema_of,
)

_CATCH_ALL = "CompositeImplicitAutograd"
_FALLTHROUGH, _NO_GRADIENT = "fallthrough", "no-gradient"
DEFINITION = "definition"  # only that moves, and the kernel stays in C++
NO_CODE = (DEFINITION, _FALLTHROUGH, _NO_GRADIENT)  # the kinds with no C++ to translate
_STOCK_KERNEL = re.compile(r"\b(makeFallthrough|autogradNotImplementedFallback)\(\)[\s)]+$")


def functions_that_apply(program: Program) -> set[str]:
    """The ids of the functions that call a Function's `apply`, directly or through others."""
    found = [x.id for x in program.routines if any(y.qualified == APPLY for y in calls_in(x.body))]
    for identity in found:
        callers = program.callers.get(identity, ())
        found += {x.id for x, call in callers if x.id not in found and call.qualified != APPLY}
    return set(found)


def kind_of(program: Program, registration: Registration, in_python: set[str]) -> str:
    """What the registration does that stable C++ cannot: "autograd", "autocast" and so on."""
    bound = program.bound_at(registration)
    if registration.stable:
        return ""
    if stock := _stock_kernel(program.port, registration):
        return stock
    if not bound:
        return ""
    if registration.key.startswith("Autocast"):
        return "autocast"
    if any(x.routine in in_python for x in bound):
        return "autograd"
    if needs_python(program, registration):
        return DEFINITION
    parts = (y for x in program.versions(bound[0].routine) for y in (*x.parameters, *x.body.walk()))
    is_symbolic = (isinstance(x, code.Expression) and "c10::Sym" in x.type.name for x in parts)
    return "meta" if registration.key == "Meta" and any(is_symbolic) else ""


def _stock_kernel(port: Port, registration: Registration) -> str:
    """The kind of torch's own kernel that it registers, if Python has the same."""
    text = port.project.text(registration.path)[registration.start : registration.end]
    if registration.kind != "impl" or not (found := _STOCK_KERNEL.search(text)):
        return ""
    if found[1] == "makeFallthrough":
        return _FALLTHROUGH
    schema = schema_of(port, full_name(port, registration))
    return _NO_GRADIENT if registration.key == "Autograd" and takes_formula(schema) else ""


class Lifting:
    """The registrations that share one Python module."""

    def __init__(self, translation: Translation, home: Home, removal: Removal) -> None:
        self.translation, self.home, self._removal = translation, home, removal
        self._module, self._port = translation.module, translation.program.port
        self._blocks: dict[tuple[str, str], list[str]] = defaultdict(list)  # by source, namespace

    def lift(self, registration: Registration, kind: str) -> Iterator[Finding]:
        """Raises `CannotPort`."""
        if lex(self._port.project.text(registration.path)).directive_at(registration.start):
            raise CannotPort("a registration that a macro writes")
        if kind == DEFINITION:
            yield from self._only_definition(registration)
            return
        is_binding, known = registration.kind == "pybind", set(self.translation.private)
        if kind in (_FALLTHROUGH, _NO_GRADIENT):
            lines = self._stock(registration, kind)
        else:
            lines = self._translated(registration, kind)
        fresh = [op for identity, op in self.translation.private.items() if identity not in known]
        # With no kernel for Autograd, torch would hide from autograd the ATen calls inside.
        skips = [
            line
            for op in fresh
            if not op.is_composite
            for line in self._impl(
                f"{op.namespace}::{op.name}", "torch.library.fallthrough_kernel", "Autograd"
            )
        ]
        place = registration.span
        may_be_missing = (
            self.home.may_fail
            or self._is_conditional(place)
            or registration.path.endswith((".cu", ".mm"))
        )
        needs_op = lines and lines[0].startswith("torch.library.register_")
        self._module.register(
            skips + lines, only_with=registration.op if needs_op and may_be_missing else ""
        )
        yield fix(at=place)
        if kind not in ("meta", _FALLTHROUGH) and not is_binding:
            lost = {"Autograd": "its gradient", "Autocast": "its autocast"}.get(
                registration.key[:8], "the op"
            )
            yield change(
                place,
                f"the {kind} kernel of {registration.op} is now Python, in {self.home.path}: a C++ "
                f"program that loads the library without Python loses {lost}",
            )

    def _only_definition(self, registration: Registration) -> Iterator[Finding]:
        (bound, *others), path = self.translation.program.bound_at(registration), registration.path
        kernel = self.translation.only_version(bound.routine, path, registration.name)
        run, name = lex(self._port.project.text(path)).code, full_name(self._port, registration)
        opener = run.index_at(registration.start)
        is_library = method_of(self._port, registration) == "def"
        is_named = bool(kernel.qualified) and not kernel.is_template
        is_plain = len(run.split(opener)) == 2 and not self._is_conditional(registration.span)
        if others or not is_plain or not (is_library or is_named):
            raise CannotPort("this form of a definition")
        lines = self._defined(name, kernel)
        if is_library:
            method = run.tokens[opener - 1]
            self._removal.edits[Span(path, method.start, method.end)] = "impl"
        else:
            namespace, _, bare = name.partition("::")
            function = adapted(kernel.qualified, kernel.parameters, kernel.result)
            self._removal.call(registration)
            self._blocks[path, namespace].append(f'  m.impl("{bare}", {function});')
        self._module.register(["# So that TorchScript keeps each call.", *lines])
        yield fix(at=bound.call)
        yield change(
            bound.call,
            f"{registration.op} is now defined in {self.home.path}, since TorchScript would drop "
            "its calls: a C++ program that loads the library without Python loses the op",
        )

    def _translated(self, registration: Registration, kind: str) -> list[str]:
        translation = self.translation
        bound, *others = translation.program.bound_at(registration)
        if others:
            raise CannotPort("a registration that a macro or an #if gives several kernels")
        namespace = registration.op.partition("::")[0]
        is_binding, known = registration.kind == "pybind", len(translation.private)
        translation.namespace = f"{namespace}_kernels" if is_binding else namespace
        kernel = translation.only_version(bound.routine, registration.path, registration.name)
        lines = (
            self._binding(registration, kernel, bound)
            if is_binding
            else self._op(registration, kernel, kind)
        )
        if len(translation.private) > known and self._is_conditional(kernel.span):
            raise CannotPort("the #if around it", at=kernel.span)
        return lines

    def _stock(self, registration: Registration, kind: str) -> list[str]:
        name = full_name(self._port, registration)
        if kind == _FALLTHROUGH and self._is_conditional(registration.span):
            raise CannotPort("the #if around it")
        self._removal.call(registration)
        if kind == _FALLTHROUGH:
            return self._impl(name, "torch.library.fallthrough_kernel", _key_of(registration))
        message = json.dumps(f"derivative for {registration.op} is not implemented")
        body = syntax.indented(self._module.statement("RuntimeError(A)", message))
        body[0] = body[0].replace("RuntimeError", "raise RuntimeError", 1)
        stem = registration.name.lstrip("_")
        backward = self.translation.define(f"_{stem}_backward", ["ctx", "*grads"], body)
        template = "torch.library.register_autograd(A, B)"
        return self._module.statement(template, json.dumps(name), backward)

    def _is_conditional(self, place: Span) -> bool:
        source = lex(self._port.project.text(place.path))
        return any(not source.is_guard(branch) for branch in source.branches_at(place.start))

    def _impl(self, name: str, function: str, key: str) -> list[str]:
        namespace, _, bare = name.partition("::")
        template = f"{self._module.library(namespace)}.impl(A, B, C)"
        return self._module.statement(template, json.dumps(bare), function, json.dumps(key))

    def _op(self, registration: Registration, kernel: code.Routine, kind: str) -> list[str]:
        name = full_name(self._port, registration)
        key = _key_of(registration)
        schema, quoted = schema_of(self._port, name), json.dumps(name)
        formula = (
            formula_for(self.translation, kernel, name, schema)
            if schema and key == "Autograd"
            else None
        )
        if formula:
            setup = f", setup_context={formula.setup}" if formula.setup else ""
            template = f"torch.library.register_autograd(A, B{setup})"
            lines = self._module.statement(template, quoted, formula.backward)
        elif kind == "meta" and not _names_meta(kernel):
            function = self._kernel(registration, kernel, name, key)
            lines = self._module.statement("torch.library.register_fake(A, B)", quoted, function)
        else:
            lines = self._impl(name, self._kernel(registration, kernel, name, key), key)
        return self._definition(registration, kernel, name) + lines

    def _kernel(self, registration: Registration, kernel: code.Routine, name: str, key: str) -> str:
        wanted = kernel.name or registration.name
        if kernel.is_template and key.startswith("Autocast"):
            wanted += f"_{key.removeprefix('Autocast').lower()}"
        function = self.translation.function(kernel, wanted)
        schema = schema_of(self._port, name)
        if not schema or not any(x.default or x.is_keyword_only for x in schema.arguments):
            return function
        arguments = [syntax.python_name(argument.name) for argument in schema.arguments]
        body = self._forwarding(function, arguments)
        return self.translation.define(f"{function}_with_defaults", python_parameters(schema), body)

    def _forwarding(self, function: str, arguments: list[str], result: str = "{}") -> list[str]:
        call = syntax.parsed(result.format(f"{function}({', '.join(arguments)})"))
        room = self._module.width - len(syntax.INDENT)
        return syntax.indented(syntax.laid_out("return ", call, "", room))

    def _definition(self, registration: Registration, kernel: code.Routine, name: str) -> list[str]:
        """Remove the C++ registration. If it also defined the op, C++ or Python still does."""
        method = method_of(self._port, registration)
        if method == "def" and registration.schema:
            self._removal.kernel_argument(registration)
            return []
        self._removal.call(registration)
        return [] if method == "impl" else self._defined(name, kernel)

    def _defined(self, name: str, kernel: code.Routine) -> list[str]:
        """TorchScript took it to write and alias anything, and only Python can still say so."""
        namespace, _, bare = name.partition("::")
        schema = schema_of(self._port, name)
        text = str(schema._replace(namespace="")) if schema else inferred_schema(bare, kernel)
        template = f'{self._module.library(namespace)}.define(A, alias_analysis="CONSERVATIVE")'
        return self._module.statement(template, json.dumps(text))

    def _binding(self, registration: Registration, kernel: code.Routine, bound: Bound) -> list[str]:
        same = [x for x in self._port.project.registrations if x.op == registration.op]
        if len(same) > 1:
            raise CannotPort("a name that is bound more than once")
        binding = binding_of(kernel, bound.extras)
        function = self.translation.function(kernel, kernel.name or registration.name)
        # pybind11 makes a list of a vector, where a Function gives a tuple.
        result = "list({})" if kernel.result.kind == "list" else "{}"
        body = syntax.indented(binding.doc) + self._forwarding(function, binding.arguments, result)
        name = self.translation.define(
            syntax.python_name(registration.name), binding.parameters, body
        )
        imported = f'pybind11::module_::import("{self.home.module}").attr("{name}")'
        self._removal.call(registration, f'{{m}}.attr("{registration.name}") = {imported}')
        return []

    def register_private_ops(self) -> None:
        blocks = self._blocks
        for op in self.translation.private.values():
            blocks[op.source, op.namespace].append(op.definition)
            self._removal.kept += op.kept
            if op.after:
                self._removal.add_after(op.after, op.definitions)
        for (source, namespace), definitions in blocks.items():
            lines = [
                f"// The kernels that {self.home.module} calls.",
                f"TORCH_LIBRARY_FRAGMENT({namespace}, m) {{",
                *definitions,
                "}",
            ]
            self._removal.appended[source].append("\n".join(lines))


def _key_of(registration: Registration) -> str:
    """As Python spells it."""
    return {"": _CATCH_ALL, "Autocast": "AutocastCUDA"}.get(registration.key, registration.key)


def _names_meta(kernel: code.Routine) -> bool:
    """A fake kernel sees the devices of its inputs, where a Meta kernel sees only "meta"."""
    names = (getattr(part, "name", "") for part in kernel.body.walk())
    return any(name in ("Meta", "is_meta") for name in names)
