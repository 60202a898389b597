"""Compiles ported code for Windows and macOS with zig, and lists what would go wrong there."""

import importlib.util
import os
import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from migrator.api import lex
from migrator.cpp.parse.toolchain import STANDINS
from tests.shipping.symbols import external_symbols

ZIG = Path(importlib.util.find_spec("ziglang").origin).with_name("zig")
FOLDER_VARIABLE = "MIGRATE_PLATFORMS"  # `nox -s cross` names the folder of the wheels in it
MSVC_LITERAL_BYTES = 16380
_TORCH_C_NAME = re.compile(r"(aoti_)?torch_")
_TORCH_CPP_NAME = re.compile(r"_Z(T[VIS])?NK?(2at|3c10|5torch|6caffe2)")
_BOXES_LONG = re.compile(r"6detail(8From|6To)ImplI[lm]E")
# Their argument is read again before it is split, as MSVC's default preprocessor needs.
_RESCANNING_MACRO = re.compile(r"\w*EXPAND\w*")


@dataclass(frozen=True)
class Platform:
    name: str
    target: str
    suffixes: tuple[str, ...]

    @property
    def folder(self):
        return Path(os.environ[FOLDER_VARIABLE]) / self.name

    @cached_property
    def exports(self):
        return set((self.folder / "exports.txt").read_text().split())

    def _compiler(self, source, *flags):
        includes = [self.folder / "torch/include", self.folder / "python"]
        includes += [STANDINS / "objc"] if source.suffix == ".mm" else []
        command = [ZIG, "c++", "-target", self.target, "-std=c++17", "-O0", "-g0", "-w"]
        command += ["-fno-sanitize=all", "-DTORCH_EXTENSION_NAME=_C"]
        command += [word for folder in includes for word in ("-isystem", folder)]
        environment = {name: value for name, value in os.environ.items() if name != "CPATH"}
        return subprocess.run(
            [*command, *flags, "-x", "c++", source], capture_output=True, text=True, env=environment
        )

    def faults(self, source, *flags):
        """Each reason why the source would not build, load or work on this platform."""
        output = source.with_name(f"{source.name}.{self.name}.o")
        done = self._compiler(source, "-c", "-o", output, *flags)
        if done.returncode:
            return [line for line in done.stderr.splitlines() if "error" in line] or [done.stderr]
        found = []
        for name, is_defined in external_symbols(output.read_bytes()).items():
            if not is_defined and _TORCH_CPP_NAME.match(name):
                found.append(f"{name} is outside the stable ABI")
            elif not is_defined and _TORCH_C_NAME.match(name) and name not in self.exports:
                found.append(f"torch for {self.name} does not export {name}")
            elif self is WINDOWS and _BOXES_LONG.search(name):
                found.append(f"a 4-byte `long` crosses the boundary in {name}")
        return found

    def project_faults(self, root, *flags):
        sources = sorted(file for file in root.rglob("*") if file.suffix in self.suffixes)
        found = [f"{x.name}: {fault}" for x in sources for fault in self.faults(x, *flags)]
        if self is WINDOWS and sources:
            own = [*sources, *(file for file in root.rglob("*.h") if "metal" not in file.name)]
            found += msvc_faults(own, self._macros(sources[0], *flags))
        return "\n".join(found)

    def _macros(self, source, *flags):
        return self._compiler(source, "-E", "-dM", *flags).stdout


WINDOWS = Platform("windows", "x86_64-windows-gnu", (".cpp", ".cc", ".cxx"))
MACOS = Platform("macos", "aarch64-macos", (".cpp", ".cc", ".cxx", ".mm"))


def msvc_faults(files, definitions):
    """What MSVC refuses or misreads and clang accepts. `definitions` are the macros in force."""
    sources = {file.name: lex(file.read_text("latin-1")) for file in files}
    heads = re.findall(r"(?m)^#define (\w+)\(([^)]*)\)", definitions)
    named = {name: len(re.findall(r"\w+", parameters)) for name, parameters in heads}
    for macro in (macro for source in sources.values() for macro in source.macros):
        if macro.params:
            named[macro.macro] = sum(name != "__VA_ARGS__" for name in macro.params)
    found = []
    for name, source in sources.items():
        for token in (token for run in source.runs for token in run.tokens):
            if token.kind == "string" and len(token.text) > MSVC_LITERAL_BYTES:
                found.append(f"{name}: a string literal is too long for MSVC")
        for macro in source.macros:
            for callee in _given_all_arguments_as_one(macro.run, named):
                found.append(
                    f"{name}: MSVC hands all of {macro.macro}'s arguments to {callee} as one"
                )
    return found


def _given_all_arguments_as_one(run, named):
    """The macros whose call ends in `__VA_ARGS__`, at a named parameter."""
    for index in range(len(run)):
        callee = run.text(index)
        is_rescanned = _RESCANNING_MACRO.fullmatch(run.text(index - 2)) if index > 1 else None
        if callee in named and run.text(index + 1) == "(" and not is_rescanned:
            arguments = run.split(index + 1)
            first, last = arguments[-1] if arguments else (index, index)
            if len(arguments) <= named[callee] and (first, run.text(last)) == (last, "__VA_ARGS__"):
                yield callee
