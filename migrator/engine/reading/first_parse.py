"""Finds the settings under which a source parses here as it does in some build."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from migrator.cpp.parse.branches import Settings, as_flags, avoiding
from migrator.cpp.parse.job import NO_PRECOMPILED, Job
from migrator.cpp.parse.tree import Diagnostic, Tree
from migrator.engine.reading.old_errors import is_error_directive, is_harmless, legacy_errors

_MAX_RETRIES = 8
_CLASH = re.compile(r"redefinition|ambiguous|conflict|different kind|differ only in|overloaded")

# Without the frontend's own namespace of that name, `torch::cuda` means `at::cuda`.
_HIDDEN_BY_FRONTEND = "in namespace 'torch::cuda'"
# The precompiled header has these, though `ATen/ATen.h` does not bring them.
_CONFIG_HEADER = re.compile(r"/ATen/(Config|Parallel\w*)\.h$")


class FirstParse(NamedTuple):
    flags: tuple[str, ...]  # added to the job's own
    tree: Tree
    avoided: list[Diagnostic]  # the errors that those flags did away with


def first_parse(job: Job) -> FirstParse:
    """Leaves out the branches that cannot be compiled here, as a build on this machine would."""
    settings: Settings = {}
    avoided: list[Diagnostic] = []
    tree = job.parse()
    for _ in range(_MAX_RETRIES):
        errors = (error for error in legacy_errors(tree) if not is_harmless(error, tree))
        ways = ((error, _way_around(error, tree)) for error in errors)
        error, way = next(((e, w) for e, w in ways if w.keys() - settings.keys()), (None, {}))
        if error is None:
            break
        settings |= way
        avoided.append(error)
        tree = job.parse(as_flags(settings))
    return FirstParse(as_flags(settings), tree, avoided)


def without_precompiled(
    job: Job, first: FirstParse, fatal: Iterable[Diagnostic], macro_homes: Iterable[str]
) -> FirstParse | None:
    """A slow, exact parse, if a header that the source may never include has had an effect.

    `macro_homes` are the files that define the macros which the source's conditions test.
    """
    # In CUDA code, clang and nvcc disagree on which overloads exist, whatever is included.
    tolerated = first.tree.errors() if job.language != "cuda" else []
    errors = [
        *fatal,
        *(x for x in tolerated if x.file in job.editable and "redefinition" in x.text),
    ]
    tests_config = any(map(_CONFIG_HEADER.search, macro_homes))
    if not tests_config and not any(_may_be_a_clash(error, first.tree) for error in errors):
        return None
    flags = (*first.flags, NO_PRECOMPILED)
    return first._replace(flags=flags, tree=job.parse(flags))


def _may_be_a_clash(error: Diagnostic, tree: Tree) -> bool:
    if error.is_missing_header:
        return False
    if error.file not in tree.texts:  # a header that fails by itself, not in an instantiation
        return (
            error.site is None or tree.source(error.site[0]).directive_at(error.site[1]) is not None
        )
    is_hidden = _HIDDEN_BY_FRONTEND in error.text
    return is_hidden or (bool(_CLASH.search(error.text)) and error.involves_library)


def _way_around(error: Diagnostic, tree: Tree) -> Settings:
    """Settings that skip the innermost branch with the error, if a build may well skip it."""
    if error.site is None:
        return {}
    source = tree.source(error.site[0])
    around = [x for x in source.branches_at(error.site[1]) if not source.is_guard(x)]
    if around and (error.is_missing_header or is_error_directive(error, tree)):
        return avoiding(around[-1])
    return next((way for way in map(avoiding, around) if way == {"NDEBUG": "1"}), {})
