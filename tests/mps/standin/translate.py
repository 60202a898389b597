"""Metal source as C++, with a table of its kernels.

It does not use the product's shader reader: the C preprocessor and compiler are the judges of
what a slice keeps.
"""

from __future__ import annotations

import re
import subprocess

from migrator.cpp.lex.run import Run
from migrator.cpp.lex.tokens import code_tokens, string_value

_ADDRESS_SPACES = {"device": "", "thread": "", "constant": "const", "kernel": ""}


def to_cpp(metal: str) -> str:
    run = Run(code_tokens(_preprocess(metal)))
    barriers = "true" if re.search(r"_barrier|\bsimd_\w+\s*\(", metal) else "false"
    cases = "".join(
        f'  if (name == "{name}") return [](const Launch& launch) {{\n'
        f"    run(launch, {barriers}, {address}, {{{', '.join(sources)}}});\n  }};\n"
        for name, address, sources in _entries(run)
    )
    return (
        f'#include "run.h"\nnamespace shader {{\n{_plain(run, 0, len(run) - 1)}\n'
        'extern "C" standin::Entry standin_find(const char* wanted) {\n'
        "  using standin::Launch, standin::run;\n"
        f"  const std::string name = wanted;\n{cases}  return nullptr;\n}}\n}}\n"
    )


def _preprocess(metal: str) -> str:
    source = re.sub(r"#\s*include\s*<metal_\w+>", "", metal).replace("[[kernel]]", "kernel")
    command = ["g++", "-E", "-P", "-x", "c++", "-D__METAL_VERSION__=310", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
    return done.stdout


def _plain(run: Run, first: int, last: int) -> str:
    """The tokens without attributes and address spaces."""
    out: list[str] = []
    index = first
    while index <= last:
        word = run.text(index)
        if word == "[" and run.text(index + 1) == "[":
            index, word = run.partner[index], ""
        elif word == "threadgroup":  # groups run one after another, so one copy serves them all
            word = "static" if _declares_memory(run, index) else ""
        elif run.kind(index) == "number" and word.endswith("h"):
            word = word[:-1] + "_h"
        word = _ADDRESS_SPACES.get(word, word)
        if word and (word != "const" or out[-1:] != ["const"]):
            out.append(word + "\n" * (word in ";{}"))
        index += 1
    return " ".join(out)


def _declares_memory(run: Run, keyword: int) -> bool:
    """Whether `threadgroup` starts the declaration of a variable that is not a pointer."""
    at = keyword
    while run.text(at) not in ("*", "&", "[", "=", ";", ""):
        at += 1
    return run.text(keyword - 1) in (";", "{", "}") and run.text(at) not in ("*", "&")


def _entries(run: Run) -> list[tuple[str, str, list[str]]]:
    """Each kernel's host name, its address in C++, and where its parameters come from."""
    sources: dict[str, list[str]] = {}
    entries = []
    for index in range(len(run)):
        if run.text(index) != "kernel" or run.text(index + 1) not in ("void", "decltype"):
            continue
        name = run.partner[index + 2] + 1 if run.text(index + 1) == "decltype" else index + 2
        after = (run.closing_angle(name + 1) or name) + 1
        start = index
        while start and run.text(start - 1) not in (";", "}", "{"):
            start -= 1
        head = [run.text(at) for at in range(start, index)]
        address = "&" + _plain(run, name, after - 1)
        if run.text(after) == "(":
            address = f"static_cast<void (*){_plain(run, after, run.partner[after])}>({address})"
            if run.text(run.partner[after] + 1) == "{":
                sources[run.text(name)] = _sources(run, after)
        if "host_name" in head:
            host = "".join(string_value(word) for word in head if word.startswith('"'))
            entries.append((host, address, sources[run.text(name)]))
        elif "template" not in head:
            entries.append((run.text(name), address, sources[run.text(name)]))
    return entries


def _sources(run: Run, opener: int) -> list[str]:
    sources = []
    following = 0  # a buffer with no index takes the next one
    for first, last in run.split(opener):
        attribute = run.partner[last] + 2 if run.text(last - 1) == "]" else None
        if attribute is None or run.text(attribute) == "buffer":
            following = int(run.text(attribute + 2)) if attribute else following
            sources.append(str(following))
            following += 1
        else:
            assert attribute > first
            sources.append(f"standin::{run.text(attribute)}")
    return sources
