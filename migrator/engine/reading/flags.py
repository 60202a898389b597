"""The preprocessor flags that a source is parsed with."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from migrator.cpp.lex.source import lex_directives
from migrator.cpp.parse.toolchain import CUDA_DEFINES, STANDINS
from migrator.model.file_flags import given_flags, macro_flags
from migrator.model.includes import Inclusion, is_legacy_header
from migrator.model.project import Project

FOLDER_FLAGS = ("-isystem", "-iquote", "-idirafter", "-I")
_OPENMP_CALL = re.compile(r"\b(int\s+|void\s+|double\s+)?omp_\w+\s*\(")
_HOST_STANDINS = STANDINS / "host"
# The parser sets the pin itself. Without NDEBUG, the code in an `assert` has types and is ported.
_NOT_PASSED = re.compile(r"-[DU]TORCH_TARGET_VERSION.*|-DTORCH_STABLE_ONLY.*|-DNDEBUG(=.*)?")
# These move CUB and Thrust into a namespace, and torch's headers include parts of both.
_NAMESPACE_MACRO = re.compile(r"(THRUST_CUB|CUB|THRUST)_(NS_\w+|WRAPPED_NAMESPACE)")


def parse_flags(project: Project, path: str, inclusions: Sequence[Inclusion]) -> list[str]:
    includes = project.includes
    flags = [f"-I{folder}" for folder in includes.folders_of(path)]
    # A header that is only a last resort must not bring its neighbours before the system's.
    flags += dict.fromkeys(
        f"{'-idirafter' if includes.is_adopted(x.name) else '-I'}{x.guessed_folder}"
        for x in inclusions
        if x.guessed_folder
    )
    flags += macro_flags(project.build, path)
    flags += given_flags(project.request, project.build, path)
    flags.append(f"-idirafter{_HOST_STANDINS}")
    return [_anchored(x, project.request.root) for x in flags if not _NOT_PASSED.fullmatch(x)]


def search_flags(project: Project, path: str) -> list[str]:
    """Only the flags that name folders."""
    return [flag for flag in parse_flags(project, path, ()) if flag.startswith(FOLDER_FLAGS)]


def cuda_prelude_macros(flags: Sequence[str], texts: Iterable[str]) -> str:
    """The `#define` lines that torch's headers must be precompiled under."""
    macros = {name: "1" for name in CUDA_DEFINES if f"-U{name}" not in flags}
    defines = (flag[2:].partition("=") for flag in flags if flag.startswith("-D"))
    macros |= {name: value for name, _, value in defines if _NAMESPACE_MACRO.fullmatch(name)}
    for text in filter(_NAMESPACE_MACRO.search, texts):
        for line in lex_directives(text).directives:
            if is_legacy_header(line.header) or line.header.startswith("torch/"):
                break
            if _NAMESPACE_MACRO.fullmatch(line.macro):
                macros.setdefault(line.macro, " ".join(token.text for token in line.run.tokens))
    return "".join(f"#define {name} {value}\n" for name, value in macros.items())


def implied_flags(language: str, texts: Mapping[str, str], flags: Sequence[str]) -> list[str]:
    """What legacy code gets from its build, though no script says so."""
    implied = []
    # ATen includes it in a build with OpenMP. A project with fallbacks of its own does not need it.
    result_types = [
        x for text in texts.values() if "omp_" in text for x in _OPENMP_CALL.findall(text)
    ]
    if result_types and not any(result_types):
        implied.append("-includeomp.h")
    name = "EMBEDDED_METALLIB_HEADER"  # kernel-builder defines it for every Metal source
    is_named = language == "objective-c++" and any(name in text for text in texts.values())
    if is_named and not any(name in flag for flag in flags):
        implied += [
            f"-D{name}=<embedded_metallib.h>",
            "-DEMBEDDED_METALLIB_NAMESPACE=embedded_metallib",
        ]
    return implied


def shim_switches(language: str, texts: Iterable[str]) -> list[str]:
    """torch hides its device shims without these. A project that tests the macro decides itself."""
    if language == "objective-c++":
        return ["-DUSE_MPS", "-UUSE_CUDA"]  # the build's defines are those of a CUDA build
    tests = (x for text in texts if "USE_CUDA" in text for x in lex_directives(text).conditions)
    decides = any(token.text == "USE_CUDA" for test in tests for token in test.run.tokens)
    return [] if decides and language != "cuda" else ["-DUSE_CUDA"]


def _anchored(flag: str, root: Path) -> str:
    """A folder or a forced include in a flag is relative to the project."""
    if flag.startswith("-include"):
        file = root / flag.removeprefix("-include")
        return f"-include{file}" if file.is_file() else flag
    option = next((option for option in FOLDER_FLAGS if flag.startswith(option)), "")
    return f"{option}{root / flag.removeprefix(option)}" if option else flag
