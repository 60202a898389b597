"""Shows libclang the project's files as the project's own compiler reads them.

Each change keeps the length of the text, so that offsets hold.
"""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

from migrator.cpp.lex.conditions import condition_of
from migrator.cpp.lex.source import SPACED_LAUNCH, lex
from migrator.cpp.lex.tokens import bare_code
from migrator.cpp.parse.toolchain import STANDINS

# These name a compiler or a platform. System headers must keep seeing clang's own values, so the
# project's files test an alias of each instead.
_IDENTITY = re.compile(
    r"\b(?:__(?:GNUC|GNUC_MINOR|GNUC_PATCHLEVEL|GNUG|clang|clang_major|clang_minor|llvm"
    r"|clang_patchlevel|NVCC|CUDA|CUDA_ARCH|CUDACC_VER_(?:MAJOR|MINOR|BUILD)|HIP|HCC|HIPCC"
    r"|HIP_PLATFORM_(?:AMD|HCC)|HIP_DEVICE_COMPILE|APPLE|MACH|linux|unix|ANDROID|MINGW32|CYGWIN"
    r"|aarch64|x86_64)__|_MSC_VER|_MSC_FULL_VER|_WIN32|_WIN64|_OPENMP|USE_ROCM)\b"
)
WINDOWS_MACROS = {"_WIN32": "1", "_WIN64": "1", "_MSC_VER": "1940"}
_WINDOWS = STANDINS / "host/windows"
_WINDOWS_INCLUDE = re.compile(r'(?<=[<"])(?:windows|basetsd)\.h(?=[>"])', re.IGNORECASE)
_BRACED_LAUNCH = re.compile(r"<<<[^;]*?\{")
_NVCC_VERSION = re.compile(r"#define CUDART_VERSION\s+(\d+)(\d\d)\d\b")


@lru_cache(maxsize=4096)
def identity_macros_in(text: str) -> frozenset[str]:
    return frozenset(_IDENTITY.findall(text))


def compiler_macros(language: str, names: Collection[str], cuda: Path | None) -> tuple[str, ...]:
    """The -D and -U flags that give these identity macros the values of the build's compiler."""
    if not names or language == "objective-c++" or not (values := _host_macros()):
        return ()
    if language == "cuda":
        values = {**values, **_nvcc_macros(cuda)}
    return tuple(f"-D{x}={values[x]}" if x in values else f"-U{x}" for x in sorted(names))


@cache
def _host_macros() -> dict[str, str]:
    """Empty if there is no compiler to ask."""
    command = [*os.environ.get("CXX", "c++").split(), "-x", "c++", "-dM", "-E", os.devnull]
    try:
        listing = subprocess.run(command, capture_output=True, text=True).stdout
    except OSError:
        return {}
    return dict(re.findall(r"^#define (\w+) (.*)", listing, re.MULTILINE))


@cache
def _nvcc_macros(cuda: Path | None) -> dict[str, str]:
    major, minor = "12", "8"
    header = (cuda / "include/cuda_runtime_api.h").read_text("latin-1") if cuda else ""
    if found := _NVCC_VERSION.search(header):
        major, minor = found[1], str(int(found[2]))
    version = {"MAJOR": major, "MINOR": minor, "BUILD": "0"}
    return {"__NVCC__": "1", **{f"__CUDACC_VER_{key}__": x for key, x in version.items()}}


def translate(
    texts: Mapping[str, str], flags: Iterable[str], forced: Mapping[str, bool]
) -> tuple[dict[str, str], list[str]]:
    """The texts and flags for libclang. An identity macro that a flag sets becomes its alias."""
    values: dict[str, bool] = {}
    translated = []
    for flag in flags:
        name = flag[2:].partition("=")[0]
        if flag[:2] in ("-D", "-U") and _IDENTITY.fullmatch(name):
            values[name] = flag[:2] == "-D"
            flag = flag.replace(name, _alias(name), 1)
        translated.append(flag)
    if is_windows := any(values.get(name) for name in WINDOWS_MACROS):
        translated += ["-idirafter", str(_WINDOWS), "-include", str(_WINDOWS / "msvc.h")]
    shown = {}
    for path, text in texts.items():
        text = _with_plain_grids(_with_tight_launches(text))
        text = _with_aliases(_with_forced(text, forced), values)
        shown[path] = _WINDOWS_INCLUDE.sub(lambda x: x[0].lower(), text) if is_windows else text
    return shown, translated


def _alias(name: str) -> str:
    """The name with the case of its last letter swapped."""
    return re.sub(r"[A-Za-z](?=[\d_]*$)", lambda letter: letter[0].swapcase(), name)


def _with_aliases(text: str, names: Collection[str]) -> str:
    if identity_macros_in(text).isdisjoint(names):
        return text
    code = bare_code(text)

    def renamed(found: re.Match[str]) -> str:
        is_code = code[found.start()] != " "
        return _alias(found[0]) if is_code and found[0] in names else found[0]

    return _IDENTITY.sub(renamed, text)


def _with_forced(text: str, forced: Mapping[str, bool]) -> str:
    for directive in lex(text).conditions if forced else ():
        value = forced.get("".join(condition_of(directive)))
        if value is not None:
            keyword = "#if" if directive.name.startswith("if") else "#elif"
            text = _overwritten(text, directive.start, directive.end, f"{keyword} {value:d}")
    return text


def _with_tight_launches(text: str) -> str:
    """nvcc also takes `<< <` and `>> >`."""
    if SPACED_LAUNCH.search(text):
        for token in (token for run in lex(text).runs for token in run.tokens):
            if token.text in ("<<<", ">>>") and token.end - token.start > len(token.text):
                between = text[token.start : token.end].replace(token.text[0], "", 3)
                text = text[: token.start] + token.text + between + text[token.end :]
    return text


def _with_plain_grids(text: str) -> str:
    """nvcc takes `<<<{x, y}, n>>>`. As `(x, y)`, clang does too, and types the same code."""
    for run in lex(text).runs if _BRACED_LAUNCH.search(text) else ():
        for index in (at for at in range(len(run)) if run.text(at) == "<<<"):
            while run.text(index) not in (">>>", ";", ""):
                last = max(run.partner.get(index, index), index)
                if run.text(index) == "{" and run.text(index - 1) in ("<<<", ",") and last > index:
                    start, end = run.tokens[index].start, run.tokens[last].start
                    text = f"{text[:start]}({text[start + 1 : end]}){text[end + 1 :]}"
                index = last + 1
    return text


def _overwritten(text: str, start: int, end: int, new: str) -> str:
    padding = "\n" * text.count("\n", start, end)
    return text[:start] + (new + padding).ljust(end - start)[: end - start] + text[end:]
