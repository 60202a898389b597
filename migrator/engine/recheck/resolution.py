"""Compares which function each call reaches, and which `#if` holds, before and after the port.

The port changes the types of arguments and the headers that are included. Either can make a call
that is spelled as before pick another overload, or a function of torch's in place of the project's.
Other headers also define other macros.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from migrator.core.span import Span
from migrator.cpp.lex.conditions import condition_of, tested_names
from migrator.cpp.parse.tree import Tree
from migrator.cpp.typed.node import FUNCTIONS, Node
from migrator.cpp.typed.unit import Unit

_TORCH_TYPE = re.compile(r"\b(at|c10|torch|caffe2|pybind11|stable_compat\w*)::")
_LASTING_WORDS = ("optional", "vector", "ArrayRef", "Tensor", "Scalar", "Type", "Device", "Half")
_SET_BY_THE_PORT = frozenset(
    {"USE_CUDA", "USE_MPS", "TORCH_TARGET_VERSION", "TORCH_FEATURE_VERSION", "TORCH_STABLE_ONLY"}
)
_FLOATING = re.compile(r"\b(float|double)\b")
_MATH_HEADER = re.compile(r"/(cmath|std_abs\.h|math\.h|mathcalls\.h|stdlib\.h|cstdlib|__math/.*)$")


class CallName(NamedTuple):
    path: str
    caller: str
    name: str


class Callee(NamedTuple):
    """A function, in words that stay the same when the port changes torch's types in it."""

    origin: str  # "project", "math", "torch" or "library"
    qualified: str
    parameters: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.qualified}({', '.join(self.parameters)})"


# Under g++, ATen brings the other overloads of `abs` by a path that clang does not take.
_INTEGER_ABS = Callee("math", "abs", ("int",))


class Resolutions(NamedTuple):
    calls: dict[CallName, Counter[Callee]]  # how many places call each function
    offsets: dict[CallName, int]  # where the first of them is
    declared: frozenset[Callee]  # the project's functions
    branches: dict[tuple[str, str], tuple[int, bool]]  # by file and conditions: where, and if taken


class Difference(NamedTuple):
    call: CallName
    offset: int  # in the legacy text
    before: Callee
    after: Callee


def resolutions(unit: Unit, *, is_ported: bool = False) -> Resolutions:
    """Of the host code. A kernel has no tensors, and nvcc declares its math functions.

    What ported code declares is never compared, so `is_ported` leaves `declared` empty.
    """
    tree, callees = unit.tree, _Callees(unit.tree)
    places: dict[CallName, set[tuple[int, Callee]]] = defaultdict(set)
    declared = set()
    for function in _callers(unit.roots):
        if function.kind in FUNCTIONS and not is_ported:
            declared.add(callees.of(function))
        calls = tree.calls_in(function.cursor)
        # The name that a registration macro makes up for its body does not outlast the port.
        caller = function.name if calls and function.anchor else ""
        for cursor in calls:
            path, offset = tree.spelled(tree.location(cursor))
            target = callees.node(tree.referenced(cursor)) if path in unit.files else None
            if target and target.kind in FUNCTIONS:
                callee = callees.of(target)
                if callee.origin == "project" or target.kind == "FUNCTION_DECL":
                    places[CallName(path, caller, target.name)].add((offset, callee))
    return Resolutions(
        {call: Counter(callee for _, callee in found) for call, found in places.items()},
        {call: min(found)[0] for call, found in places.items()},
        frozenset(declared),
        dict(_branches(unit)),
    )


def differences(before: Resolutions, after: Resolutions) -> Iterator[Difference]:
    """A call that a rule rewrote or moved only makes a count fall or rise, and never both."""
    for call, old in before.calls.items():
        new = after.calls.get(call, Counter())
        for lost in sorted(old - new):
            rivals = (x for x in sorted(new - old) if _takes_the_place(x, lost, before))
            if gained := next(rivals, None):
                yield Difference(call, before.offsets[call], lost, gained)


def switched_branches(before: Resolutions, after: Resolutions) -> Iterator[tuple[Span, bool]]:
    """The directive of each branch that is no longer, or is newly, taken; and whether it was."""
    for key, (offset, was_taken) in before.branches.items():
        if key in after.branches and after.branches[key][1] != was_taken:
            yield Span(key[0], offset, offset), was_taken


def _branches(unit: Unit) -> Iterator[tuple[tuple[str, str], tuple[int, bool]]]:
    """Those that hold more than includes and a fallback for the macro that they test.

    A rule may add or delete a branch, so one is named by its conditions. Of equal ones, the first.
    """
    for path in unit.tree.included().intersection(unit.files):
        source = unit.source(path)
        for branch in reversed(source.branches):
            tested = tested_names(branch)
            inside = (x for x in source.macros if branch.start <= x.start < branch.end)
            has_code = source.code.index_at(branch.start) != source.code.index_at(branch.end)
            defined = {macro.macro for macro in inside}
            is_fallback = not defined.isdisjoint(tested)
            if (has_code or defined) and not is_fallback and _SET_BY_THE_PORT.isdisjoint(tested):
                outer = source.branches_at(branch.chain[0].start)
                if all(unit.is_active(Span(path, x.start, x.end)) for x in outer):
                    conditions = " ".join("".join(condition_of(line)) for line in branch.chain)
                    is_taken = unit.is_active(Span(path, branch.start, branch.end))
                    yield (path, conditions), (branch.chain[-1].start, is_taken)


def _takes_the_place(gained: Callee, lost: Callee, before: Resolutions) -> bool:
    if lost.origin == "torch":
        return gained.origin == "project" and gained in before.declared
    if lost.origin == "project":
        # Otherwise it is the same function, to which a rule has given another signature.
        return gained.origin != "project" or gained in before.declared
    if lost.origin == gained.origin == "math":
        if lost == _INTEGER_ABS:
            return False
        return _FLOATING.findall(str(lost)) != _FLOATING.findall(str(gained))
    if gained.qualified.startswith("torch::stable::"):
        return True
    return gained.origin == "project" and gained in before.declared


def _callers(nodes: list[Node]) -> Iterator[Node]:
    """The host functions, and the variables, whose initializers may hold calls too."""
    for node in nodes:
        if node.kind not in (*FUNCTIONS, "VAR_DECL", "FIELD_DECL"):
            yield from _callers([child for child in node.children if not child.is_expression])
        elif not any(child.kind == "CUDAGLOBAL_ATTR" for child in node.children):
            yield node


class _Callees:
    """Describes each function once."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._known: dict[Node, Callee] = {}

    def node(self, cursor: Any) -> Node | None:
        if cursor is None:
            return None
        found: Node = self._tree.declarations.setdefault(bytes(cursor), Node(self._tree, cursor))
        return found

    def of(self, function: Node) -> Callee:
        if function not in self._known:
            self._known[function] = _describe(function)
        return self._known[function]


def _describe(function: Node) -> Callee:
    """Every instantiation of a template counts as the template."""
    if function.tree.torch_header(function.file) or _TORCH_TYPE.match(function.qualified):
        if not function.in_project or function.qualified.startswith("stable_compat"):
            return Callee("torch", function.qualified, ("...",))
    if not function.in_project:
        if not _MATH_HEADER.search(function.file):
            return Callee("library", function.qualified, ("...",))
        return Callee("math", function.name, (function.result.name,))
    pattern: Any = function.cursor.specialized_template or function.cursor
    written = Node(function.tree, pattern.canonical)
    return Callee("project", written.qualified, tuple(map(_parameter, written.params)))


def _parameter(parameter: Node) -> str:
    """Of torch's types it keeps only what their stable forms have in common with them."""
    kind = parameter.type.name
    if _TORCH_TYPE.search(kind):
        words = (word for word in _LASTING_WORDS if word in kind)
        kind = " ".join(words) or "auto"
    return f"{kind} {parameter.name}".strip()
