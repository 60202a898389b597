"""Defines the macros by which ATen named its thread pool, in a file that tests them.

The ported `parallel_for` uses threads as ATen's OpenMP backend did, whichever pool torch has: only
in a build with OpenMP. So the code that was written for that backend stays the right one. A file
that tests them before any of ATen's headers takes them from its build, and is left alone.

Before:

    #if AT_PARALLEL_OPENMP
    #pragma omp atomic
    #endif

After:

    #ifndef AT_PARALLEL_OPENMP
    #define AT_PARALLEL_OPENMP 1
    #endif
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Span, Unit, fix, manual, on_text, replace

# Each macro, with the condition under which it is to be defined, and its value.
BACKEND_MACROS = {
    "AT_PARALLEL_OPENMP": ("#ifndef AT_PARALLEL_OPENMP", " 1"),
    "AT_PARALLEL_NATIVE": ("#ifndef AT_PARALLEL_NATIVE", " 0"),
    "INTRA_OP_PARALLEL": ("#if defined(_OPENMP) && !defined(INTRA_OP_PARALLEL)", ""),
}
_COMMENT = "// The stable headers do not say how parallel_for runs. It does so as with OpenMP.\n"


@on_text()
def thread_backend(unit: Unit) -> Iterator[Finding]:
    for path in unit.files:
        tests = [
            Span(path, token.start, token.end)
            for directive in unit.source(path).conditions
            for token in directive.run.tokens
            if token.text in BACKEND_MACROS and token.text not in unit.defines
        ]
        if any(test in unit.legacy_conditions for test in tests):
            yield fix(replace(_above(tests[0], unit), _definitions(tests, unit)), at=tests[0])
        elif tests and not any(_was_evaluated(test, unit) for test in tests):
            name = unit.text(tests[0])
            why = f"`{name}` may come from ATen's headers, so a port could switch this #if"
            yield manual(tests[0], why, "Define it above this line, as your builds have it.")


def _definitions(tests: list[Span], unit: Unit) -> str:
    tested = set(map(unit.text, tests))
    return _COMMENT + "".join(
        f"{condition}\n#define {name}{value}\n#endif\n"
        for name, (condition, value) in BACKEND_MACROS.items()
        if name in tested
    )


def _above(test: Span, unit: Unit) -> Span:
    """Outside every conditional, so that the later tests see the definitions too."""
    source = unit.source(test.path)
    openings = (x for x in source.conditions if x.name.startswith("if") and not x.depth)
    start = source.line_start([x for x in openings if x.start < test.start][-1].start)
    return Span(test.path, start, start)


def _was_evaluated(test: Span, unit: Unit) -> bool:
    """Whether the first parse came to the `#if` that holds the test."""
    source = unit.source(test.path)
    directive = source.directive_at(test.start)
    branches = (Span(test.path, x.start, x.end) for x in source.branches_at(test.start))
    is_read = test in unit.tested_macros and directive is not None and directive.name != "elif"
    return is_read and not any(x.covers(branch) for branch in branches for x in unit.skipped)
