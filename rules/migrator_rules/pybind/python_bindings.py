"""Writes the Python that a former pybind11 module now runs from a file beside it.

It keeps the names, keywords, defaults, docstrings, overloads, enums and submodules. Where no build
script can install that file, as with `torch.utils.cpp_extension.load`, it goes into the C++.

Before:

    m.def("scale", &scale, py::arg("x"), py::arg("factor") = 2);

After:

    def scale(x: torch.Tensor, factor: float = 2) -> torch.Tensor:
        return _ops.scale(x, factor)
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from itertools import count

from migrator.api import Finding, Operation, Phase, Port, Rewrite, fix, note, on_project, quote
from migrator.api.build import Extension, ShipFile
from migrator_rules.pybind.python_module import PythonModule, obstacles, python_modules
from migrator_rules.pybind.python_text import bindings_text
from migrator_rules.pybind.tracing import plan_tracing
from migrator_rules.registration.definitions import Inferred
from migrator_rules.registration.schema_text import Settled, write_registrations
from migrator_rules.registration.written_tensors import marked_schemas

_LITERAL_BYTES = 16_000  # MSVC takes 16,380 in one string literal


def bindings_path(port: Port, module: PythonModule) -> str:
    """Beside the library, or else beside the source, under a name that no file had before."""
    libraries = _libraries(port, module)
    folder = libraries[0].directory if libraries else posixpath.dirname(module.blocks[0].source)
    stem = f"{module.name.rpartition('.')[2] or module.namespace}_bindings"
    names = (f"{stem}_{number}.py" if number > 1 else f"{stem}.py" for number in count(1))
    paths = (posixpath.normpath(posixpath.join(folder, name)) for name in names)
    return next(path for path in paths if not port.project.workspace.exists(path))


def _libraries(port: Port, module: PythonModule) -> list[Extension]:
    sources = {block.source for block in module.blocks}
    found = [library for library in port.build.extensions if sources & library.sources]
    return sorted(found, key=lambda library: library.name != module.name)


@on_project(Phase.BINDINGS)
def write_bindings(port: Port) -> Iterator[Finding | Rewrite]:
    modules = python_modules(port)
    blockers = [blocker for module in modules for blocker in obstacles(port, module)]
    if blockers or not modules:
        yield from blockers
        return
    schemas = marked_schemas(port)
    keys: dict[Inferred, str] = {}
    for module in modules:
        tracing = plan_tracing(port, module, schemas)
        keys |= tracing.keys
        yield Rewrite(bindings_path(port, module), bindings_text(module, tracing))
        yield fix(at=module.blocks[0].place.span)
        yield from tracing.notes
    if keys:
        yield from write_registrations(port, Settled(schemas, {}), Settled(schemas, keys))


@on_project(Phase.SHIPPING)
def ship_bindings(port: Port) -> Iterator[Finding | Rewrite | Operation]:
    """Comes after the rules that edit the Python as a file."""
    if any(finding.rule == "python-bindings" and finding.advice for finding in port.findings):
        return
    for module in python_modules(port):
        path, libraries = bindings_path(port, module), _libraries(port, module)
        shipping = ShipFile(port.build, libraries[0], path) if libraries else None
        in_one_folder = len({library.directory for library in libraries}) == 1
        if shipping and in_one_folder and not shipping.obstacle(port.workspace):
            package = module.name.rpartition(".")[0]
            name = ".".join(filter(None, [package, posixpath.basename(path).removesuffix(".py")]))
            ending = f"STABLE_OP_MODULE_FILE({quote(name)});\n"
            yield shipping
        else:
            ending = _embedded(port.workspace.read(path))
            yield Rewrite(path, None)
            text = "the module's Python stands in its C++, as no build script can install a file"
            yield note(module.blocks[0].place.span, text)
        for source in sorted({block.source for block in module.blocks}):
            yield Rewrite(source, _with_ending(port.workspace.read(source), ending, module, source))


def _with_ending(text: str, ending: str, module: PythonModule, source: str) -> str:
    """A build that leaves the module out may not include its header either."""
    if any(block.place.branches for block in module.blocks if block.source == source):
        ending = f"#ifdef STABLE_OP_MODULE\n{ending}#endif\n"
    return f"{text.rstrip()}\n\n{ending}"


def _embedded(python: str) -> str:
    pieces = [""]
    for line in re.findall(r".*\n", python):
        if len(pieces[-1]) + len(line) > _LITERAL_BYTES:
            pieces.append("")
        pieces[-1] += line
    return "".join(f'STABLE_OP_MODULE_CODE(R"python({piece})python");\n' for piece in pieces)
