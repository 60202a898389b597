"""Reports tensor code that no parse could type, so that none is skipped in silence.

In an `#if` branch that cannot be compiled here, or in a `#pragma omp`, it blocks the op. In a macro
that nothing expands, or a template that nothing instantiates, it is a note: the build never sees
that code.

Before:

    #pragma omp parallel for if (x.ndimension() > 1)

After:

    #pragma omp parallel for if (x.dim() > 1)  // by hand
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from migrator.api import Finding, Run, Span, Unit, manual, note, on_text
from migrator_rules.tables import table

_ARITHMETIC = frozenset({"+", "-", "/", "[", "+=", "-=", "*=", "/="})


@cache
def _legacy_methods(include: Path) -> frozenset[str]:
    headers = (include / "ATen/core" / name for name in ("TensorBase.h", "TensorBody.h"))
    text = "".join(header.read_text("utf-8") for header in headers)
    same = {key.removeprefix("Tensor::") for key in table("tensor/queries.toml")["same"]}
    return (
        frozenset(re.findall(r"^  \S.* [&*]? ?(\w+)\(", text, re.MULTILINE))
        - same
        - {"is_contiguous"}
    )


@on_text()
def untyped(unit: Unit) -> Iterator[Finding]:
    coverage = unit.coverage
    for path in unit.files:
        source = unit.source(path)
        tensors = coverage.tensors | set(re.findall(r"\bTensor\b[\s&*]*(\w+)", source.text))
        runs = [(source.code, tensors), *((m.run, tensors | set(m.params)) for m in source.macros)]
        for run, suspects in runs:
            for index, token in enumerate(run.tokens):
                if token.text not in suspects or run.text(index - 1) in (".", "->", "::"):
                    continue
                place = Span(path, token.start, token.end)
                unseen = any(gap.covers(place) for gap in (*coverage.inactive, *coverage.broken))
                use = _untyped_use(run, index, path, unit, operators=unseen and run is source.code)
                if use and _is_in_device_function(run, index):
                    continue
                if use and unseen and run is source.code:
                    why = f"`{use}` stands in an #if branch that could not be compiled here"
                    advice = (
                        "Pass the -D and -I flags that it needs after `--`, or port it by hand."
                    )
                    yield manual(place, why, advice)
                elif use:
                    why = f"`{use}` is left as it is, since nothing in the build uses this code"
                    # Within the name, so that another source's fix of that name drops the note.
                    word = run.tokens[index + 2 * (run.text(index + 1) in (".", "->"))]
                    place = Span(path, word.start, word.start + 1)
                    yield note(place, why, "Delete it, or port it by hand before you use it.")


@on_text()
def in_openmp_clause(unit: Unit) -> Iterator[Finding]:
    for path in unit.files:
        for run in unit.source(path).openmp:
            for index, token in enumerate(run.tokens):
                is_tensor = token.text in unit.coverage.tensors
                if is_tensor and (use := _untyped_use(run, index, path, unit, operators=False)):
                    why = f"`{use}` stands in a `#pragma omp`, where it cannot be typed"
                    advice = "Put its value in a variable before the pragma."
                    yield manual(Span(path, token.start, token.end), why, advice)


def _untyped_use(run: Run, index: int, path: str, unit: Unit, *, operators: bool) -> str:
    name, after = run.text(index), run.text(index + 1)
    if after in (".", "->") and run.text(index + 3) in ("(", "<"):
        method = run.tokens[index + 2]
        if (path, method.start) not in unit.coverage.typed:
            if method.text in _legacy_methods(unit.torch_include):
                return f"{name}{after}{method.text}"
    place = Span(path, run.tokens[index].start, run.tokens[index].end)
    inactive = any(gap.covers(place) for gap in unit.coverage.inactive)
    return f"{name} {after}" if operators and inactive and after in _ARITHMETIC else ""


def _is_in_device_function(run: Run, index: int) -> bool:
    """No tensor gets there, so a name that is one elsewhere is a pointer or an accessor."""
    in_head = False
    while index > 0:
        index -= 1
        text = run.text(index)
        if in_head and text in ("__global__", "__device__"):
            return "__host__" not in (run.text(index - 1), run.text(index + 1))
        in_head = text == "{" or (in_head and text not in (";", "}"))
        index = min(run.partner.get(index, index), index)
    return False
