"""Chooses what each pybind11 module becomes, and so the oldest torch for each source."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property

from migrator.core.finding import Finding
from migrator.core.outcome import Floor, ModuleForm
from migrator.core.release import PYBIND_FLOOR, Release
from migrator.engine import registry
from migrator.engine.floors import source_floor
from migrator.model.project import Project
from migrator.model.registrations import module_namespace

_MODULE = "PYBIND11_MODULE"
_SUBJECT = "pybind"  # of the rules that say why a module cannot become ops


class ModuleForms:
    """A module becomes ops, or stays a pybind11 module. Its whole extension follows."""

    def __init__(self, project: Project, installed: Callable[[], Release]) -> None:
        """`installed` gives the release of torch's headers, and is called only if that matters."""
        self._project, self._installed = project, installed
        self._reasons: dict[str, str] = {}  # for each source that keeps pybind11: why
        for path in self.module_sources:
            if not project.is_legacy(path):
                self._keep(path, "an earlier port kept it")
            elif project.request.bindings == "pybind":
                self._keep(path, "--bindings pybind asks for it")
            elif (name := self._bound_class(path)) and not self.why_not_pybind():
                self._keep(path, f"it cannot become ops, as it binds the class `{name}`")

    def _bound_class(self, path: str) -> str:
        """A class shows in the text, which saves analysing the extension for both forms."""
        project = self._project
        namespace = module_namespace(project.module_of(path), path)
        classes = (
            registration for registration in project.registrations if registration.kind == "class"
        )
        return next((x.name for x in classes if x.op == f"{namespace}::{x.name}"), "")

    @cached_property
    def module_sources(self) -> list[str]:
        """The sources that define a pybind11 module and use torch."""
        project = self._project
        bound = {
            registration.path
            for registration in project.registrations
            if registration.kind == "pybind"
        }
        found = (path for path in project.sources if path in bound or _MODULE in project.text(path))
        return [path for path in found if project.is_legacy(path) or self._is_stable(path)]

    def _is_stable(self, path: str) -> bool:
        text = self._project.text
        return _MODULE in text(path) and any(
            "torch/csrc/stable/" in text(file) for file in self._project.closure(path)
        )

    @property
    def keeps_pybind(self) -> frozenset[str]:
        return frozenset(self._reasons)

    def form_of(self, path: str) -> str:
        return "pybind" if path in self._reasons else "ops"

    def floor_of(self, path: str) -> Floor:
        """A --target that is too low is returned as it is; the caller refuses those sources."""
        may_rise = path in self._reasons and not self._project.request.target
        return source_floor(self._project, path, keeps_pybind=may_rise)

    def reconsider(self, path: str, blockers: Iterable[Finding]) -> set[str]:
        """Under `auto`, keep pybind11 if the module cannot become ops. Return what that changes."""
        obstacle = next(filter(is_about_bindings, blockers), None)
        if obstacle is None or path in self._reasons or self.why_not_pybind():
            return set()
        return self._keep(path, f"it cannot become ops, as {obstacle.text}")

    def why_not_pybind(self) -> str:
        """What stops `auto` from keeping pybind11, in words that say how to lift it; or ""."""
        request, build = self._project.request, self._project.build
        if request.bindings == "ops":
            return f"that needs torch {PYBIND_FLOOR}, and a wheel for each Python"
        if request.target and request.target < PYBIND_FLOOR:
            return f"that needs --target {PYBIND_FLOOR}"
        if not request.target and build.pin and build.pin < PYBIND_FLOOR:
            return f"that needs --target {PYBIND_FLOOR}, above the pin in {build.pin_source}"
        is_too_old = self._installed() < PYBIND_FLOOR
        return f"that needs torch {PYBIND_FLOOR} installed" if is_too_old else ""

    def _keep(self, path: str, reason: str) -> set[str]:
        """Where no build script names an extension, all such sources count as one."""
        project = self._project
        sources = {file for library in project.build.builders_of(path) for file in library.sources}
        sources = sources or {x for x in project.sources if not project.build.builders_of(x)}
        changed = (sources & set(project.sources)) - set(self._reasons)
        self._reasons |= dict.fromkeys(changed, reason)
        return changed

    def describe(self, ported: Collection[str]) -> Iterator[ModuleForm]:
        """The modules that those sources define."""
        project = self._project
        modules = (x for x in self.module_sources if x in ported and _MODULE in project.text(x))
        for name, path in {project.module_of(path) or path: path for path in modules}.items():
            asked = project.request.bindings == "ops"
            default = "--bindings ops asks for it" if asked else "all that it binds can be ops"
            reason = self._reasons.get(path, default)
            yield ModuleForm(name, self.form_of(path), reason, self.floor_of(path).release)


def is_about_bindings(finding: Finding) -> bool:
    rule = registry.load_rules().get(finding.rule)
    return rule is not None and rule.subject == _SUBJECT
