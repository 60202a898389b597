"""Analyses one source in a worker: the first parse, then one for each branch that it skipped."""

from __future__ import annotations

import gc
import re
from dataclasses import dataclass, field

from migrator.core.finding import Fact, Finding
from migrator.core.outcome import Level
from migrator.core.span import Span
from migrator.cpp.lex.tokens import bare_code
from migrator.cpp.parse.branches import flags_for
from migrator.cpp.parse.job import Job
from migrator.cpp.parse.tree import Diagnostic, Tree
from migrator.cpp.typed.node import FUNCTIONS
from migrator.cpp.typed.unit import Coverage, Unit
from migrator.engine.walker import Links, Walker

MAX_EXTRA_PARSES = 12
_UNKNOWN_NAME = re.compile(r"(undeclared identifier|unknown type name|no \w+ named) '(?!__)")
_PIN_ERROR = "should not be included when either TORCH_STABLE_ONLY"
_NEEDS_TYPES = re.compile(
    r"\b(at|c10|torch|py)\s*::|Tensor|\b(AT|TORCH|C10|PYBIND11)_\w+\s*\("
    r"|\.\s*(def|impl|attr)\s*\("
    r"|\[\w+\s+\w+[:\]]|\b(MTL|MPS|mtl_)\w|PipelineState|@autoreleasepool"
)


@dataclass
class Analysis:
    path: str
    findings: list[Finding] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    links: Links = field(default_factory=Links)
    errors: list[Diagnostic] = field(default_factory=list)  # those that stop the port
    base_flags: tuple[str, ...] = ()  # added to every parse
    # For each set of extra flags that was parsed, the errors that the legacy code had already.
    known_errors: dict[tuple[str, ...], frozenset[str]] = field(default_factory=dict)


def analyse(job: Job) -> Analysis:
    # A walk makes nodes by the hundred thousand and frees none, so collecting only costs time.
    gc.disable()
    try:
        return _analyse(job)
    finally:
        gc.enable()


def _analyse(job: Job) -> Analysis:
    result, coverage = Analysis(job.path), Coverage()
    base, tree, errors = _first_parse(job)
    unit, result.base_flags = Unit(job, tree, coverage), base
    result.errors = [error for error in errors if not _is_device_quirk(error, job, unit)]
    if result.errors:
        return result
    result.known_errors[()] = frozenset(error.text for error in errors)
    result.findings += [_unchecked(error, job) for error in errors[:1]]
    walker = Walker(unit, job.rules, result.links)
    walker.typed()
    walker.macros(unit.is_active)
    coverage.inactive = list(unit.skipped)
    while len(result.known_errors) <= MAX_EXTRA_PARSES and (flags := _next_flags(unit, result)):
        _analyse_branches(job, flags, coverage, result)
    walker.macros(lambda span: _is_inactive(span, coverage))
    walker.lexical()
    result.findings = _distinct(walker.findings + result.findings)
    result.facts = list({repr(fact): fact for fact in walker.facts + result.facts}.values())
    return result


def _first_parse(job: Job) -> tuple[tuple[str, ...], Tree, list[Diagnostic]]:
    """An optional library that is not installed is switched off, as the build would do."""
    flags: tuple[str, ...] = ()
    while True:
        tree = job.parse(flags)
        errors = [error for error in tree.errors() if _PIN_ERROR not in error.text]
        site = next((error.site for error in errors if error.is_missing_header), None)
        needed = flags_for(tree.source(site[0]), site[1]) if site else None
        off = [f"-U{flag[2:].partition('=')[0]}" for flag in needed or () if flag.startswith("-D")]
        if not off or off[-1] in flags:
            return flags, tree, errors
        flags += (off[-1],)


def _is_inactive(span: Span, coverage: Coverage) -> bool:
    return any(each.covers(span) for each in coverage.inactive)


def _next_flags(unit: Unit, result: Analysis) -> tuple[str, ...]:
    """Settings not yet tried that would show a skipped branch with tensor code in it."""
    for path in unit.files:
        source = unit.source(path)
        for branch in source.branches:
            if _is_inactive(Span(path, branch.start, branch.end), unit.coverage):
                flags = flags_for(source, branch.start)
                text = source.text[branch.start : branch.end]
                if flags and flags not in result.known_errors and _needs_types(text, unit):
                    return flags
    return ()


def _needs_types(text: str, unit: Unit) -> bool:
    code = bare_code(text)
    if re.search(r'#\s*include\s*"', text) and len(unit.files) > 1:
        return True
    words = set(re.findall(r"\w+", code))
    return bool(_NEEDS_TYPES.search(code) or words & unit.coverage.tensors)


def _analyse_branches(
    job: Job, flags: tuple[str, ...], coverage: Coverage, result: Analysis
) -> None:
    unit = Unit(job, job.parse((*result.base_flags, *flags)), coverage)
    errors = unit.tree.errors()
    result.known_errors[flags] = frozenset(error.text for error in errors)

    def is_new(span: Span) -> bool:
        return _is_inactive(span, coverage) and unit.is_active(span)

    def in_macro(span: Span) -> bool:
        return unit.source(span.path).directive_at(span.start) is not None

    walker = Walker(unit, job.rules, result.links)
    walker.typed()
    result.findings += [
        f for f in walker.findings if is_new(f.span) or in_macro(f.span) or f.silent
    ]
    walker.findings.clear()
    walker.macros(is_new)
    result.findings += walker.findings
    result.facts += walker.facts
    sites = [Span(e.site[0], e.site[1], e.site[1]) for e in errors if e.site]
    coverage.broken += [each for each in coverage.inactive if any(map(each.covers, sites))]
    coverage.inactive = [
        Span(old.path, max(old.start, new.start), min(old.end, new.end))
        for old in coverage.inactive
        for new in unit.skipped
        if old.path == new.path and old.start < new.end and new.start < old.end
    ]


def _is_device_quirk(error: Diagnostic, job: Job, unit: Unit) -> bool:
    """clang types device code more strictly than nvcc. The re-check fails on any new error."""
    if unit.language != "cuda" or error.syntax:
        return False
    if _UNKNOWN_NAME.search(error.text) and job.has_toolkit:
        return False  # nvcc would not know it either
    if error.file not in unit.files:
        return error.site is None or not unit.tree.torch_header(error.file)
    place = Span(error.file, error.offset, error.offset)
    pending = list(unit.roots)
    while pending:
        node = pending.pop()
        if node.kind not in FUNCTIONS:
            pending += node.children
        elif node.span and node.span.covers(place):
            return any(c.kind in ("CUDAGLOBAL_ATTR", "CUDADEVICE_ATTR") for c in node.children)
    return False


def _unchecked(error: Diagnostic, job: Job) -> Finding:
    path, offset = error.site or (job.path, 0)
    text = f"clang cannot type all of this device code, so that part is unchecked: {error.text}"
    advice = "Build the result with nvcc." if job.has_toolkit else "Install the CUDA toolkit."
    return Finding(Level.NOTE, Span(path, offset, offset), text, advice, rule="parse")


def _distinct(findings: list[Finding]) -> list[Finding]:
    """A macro's or a template's code is seen once per expansion. Facts need not be hashable."""
    return list({repr(each): each for each in findings if each.facts or not each.silent}.values())
