"""Runs the build rules alone, on sources whose C++ is taken as ported. It needs no compiler."""

import subprocess
from dataclasses import dataclass, replace
from textwrap import dedent

from migrator.build.reading import read_build
from migrator.core.request import Request
from migrator.core.workspace import Workspace
from migrator.engine import registry
from migrator.engine.floors import backend_of, floor_of
from migrator.engine.port import Port
from migrator.engine.project_rules import run_project_rules
from migrator.model.includes import relative_include
from migrator.model.project import Project
from migrator.output.write import apply
from tests.write.trees import make

LEGACY = "#include <ATen/ATen.h>\n"
STABLE = "#include <torch/csrc/stable/tensor.h>\n"
PIN_2_11, PIN_2_14 = "0x020b000000000000", "0x020e000000000000"


@dataclass
class Ported:
    root: object
    findings: list

    def __getitem__(self, path):
        return (self.root / path).read_text()

    @property
    def notes(self):
        return " ".join(finding.text for finding in self.findings)

    @property
    def build(self):
        return read_build(Workspace(self.root), Project(Request(self.root)).code, None)

    def macro(self, path, name, *flags):
        """The macro's value after the file's own directives, as the real preprocessor has it."""
        lines = (x for x in self[path].splitlines(keepends=True) if "#include" not in x)
        command = ["g++", "-E", "-P", "-Werror", "-x", "c++", *flags, "-"]
        text = f"{''.join(lines)}\nvalue={name}"
        done = subprocess.run(command, input=text, text=True, capture_output=True, check=True)
        value = done.stdout.rpartition("value=")[2].strip()
        return None if value == name else value


def port_build(
    root, files, paths=None, analyses=None, generated=(), floors=None, keeps_pybind=(), **options
):
    """Ports `paths` as `migrate op` would, or every legacy source as `migrate all` would."""
    make(root, {name: dedent(text).encode() for name, text in files.items()})
    request = Request(root, ops=("some",) if paths else (), **options)
    project = Project(request)
    workspace = project.workspace.fork()
    given = floors or {}
    floors = {x: floor_of(project, backend_of(x)).release for x in paths or project.legacy_sources}
    floors |= given
    for path in floors:
        workspace.write(path, workspace.read(path).replace(LEGACY, STABLE))
    for path in generated:
        workspace.write(path, "#pragma once\n")
        for source in floors:
            line = f'#include "{relative_include(source, path)}"\n'
            workspace.write(source, workspace.read(source) + line)
    port = Port(request, project, project.build, workspace, floors, frozenset(), [], analyses or {})
    port = replace(port, keeps_pybind=frozenset(keeps_pybind))
    rules = [name for name, rule in registry.load_rules().items() if rule.subject == "build"]
    findings = list(run_project_rules(port, registry.handlers(rules, "project")))
    apply(root, workspace.changes())
    return Ported(root, findings)
