"""Where the results of a kernel come from, and what else it does that a compiler must know."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from migrator.api.python import code, effects
from migrator_rules.lift.program import Program

Origins = frozenset[object]  # INPUT, DERIVED, or the calls that led to an allocation
INPUT, DERIVED = "an input itself", "computed from an input by ATen"
_NONE: Origins = frozenset()
_MAX_DEPTH = 12
_RAW = re.compile(
    r"(mutable_|const_)?data_ptr|\w*accessor\w*|(unsafe_)?storage|unsafeGet\w+|from_blob"
)
_RANDOM = re.compile(
    r"rand|philox|Generator|generator|normal|uniform_|bernoulli|dropout|multinomial|poisson"
    r"|exponential_|cauchy_|geometric_|rrelu|gumbel"
)
_NOT_RANDOM = re.compile(r"\w*_iterator|normalize\w*|isnormal|operand")
_ACCESSOR = re.compile(r"(\w+_)?accessor\d*")
_ALLOCATES = re.compile(r"new_\w+|\w+_like")
# Methods whose result is, or may be, a view of their tensor.
_VIEWS = re.compile(
    r"contiguous|to|toType|type_as|cpu|cuda|data|detach|alias|view\w*|reshape\w*|(un)?flatten|ravel"
    r"|(un)?squeeze|t|transpose|permute|swap\w+|move\w+|m[TH]|numpy_T|adjoint|expand\w*|broadcast_\w+"
    r"|narrow|slice|select|index|operator\[\]|\w*split\w*|\w*chunk|unbind|unfold|diagonal|as_strided"
    r"|real|imag|\w*conj\w*|resolve_neg|atleast_\w+|coalesce|_?(values|indices)|pin_memory|dropout"
    r"|to_dense|positive|sum_to_size|meshgrid|einsum|\w+_indices|variable_data|tensor_data"
)
_READS_SIZES = re.compile(r"(sym_)?(sizes?|numel|strides?|storage_offset|nbytes|is_same_size)")
# ATen calls that need a tensor's data to give a number or the size of their result.
_NEEDS_DATA = re.compile(
    r"item|is_nonzero|equal|allclose|nonzero\w*|argwhere|masked_select|_?unique\w*|bincount|one_hot"
    r"|_?ctc_loss|linalg_lstsq|\w*pack_padded\w*|\w*to_sparse\w*|coalesce|(nan)?quantile|cov"
    r"|corrcoef|combinations|histogram\w*|\w*data_ptr|\w*accessor\w*"
)
# These do so if a tensor stands for a mask, an index or a count.
_NEEDS_DATA_OF_ARGUMENT = ("index", "operator[]", "repeat_interleave", "narrow", "tensor_split")
_LIBRARIES = ("at::", "c10::", "torch::", "std::")


def needs_data(call: code.Invoke) -> bool:
    """Whether ATen cannot run the call on fake tensors, or cannot tell its result's size there."""
    if call.target or not call.operands or call.operands[0].type.kind != "tensor":
        return False
    name, others = call.name.removesuffix("_symint").removesuffix("_out"), call.operands[1:]
    if name in ("where", "repeat_interleave") and not others:
        return True
    if name in _NEEDS_DATA_OF_ARGUMENT:
        return name == "index" or any(other.type.holds("tensor") for other in others)
    return bool(_NEEDS_DATA.fullmatch(name))


class Behaviour:
    """What a kernel does, itself and through the functions that it calls."""

    def __init__(self, program: Program, kernels: Sequence[code.Routine]) -> None:
        self._program = program
        self.is_raw = False  # it reads or writes a tensor's memory itself
        self.reads_sizes = False
        self.data_dependent_call = ""  # the first ATen call whose result's size needs data
        self.obstacles: list[str] = []  # why a compiler may not treat it as a pure function
        self._filled: set[object] = set()  # what ATen wrote into, from an input
        self._known: dict[object, Origins] = {}  # the result of each run, by all that it rests on
        self._statics: dict[int, set[str]] = {}
        results = _NONE
        for kernel in kernels:
            inputs = [frozenset({INPUT})] * len(kernel.parameters)
            results |= self._run(kernel, inputs, ())
        self.returns_input = INPUT in results
        self.records_gradient = (
            bool(results & {INPUT, DERIVED, *self._filled}) or INPUT in self._filled
        )

    def _run(
        self, routine: code.Routine, given: Sequence[Origins], path: tuple[int, ...]
    ) -> Origins:
        """A caller repeats its body until nothing changes, and so makes the same calls again."""
        call = id(routine), tuple(given), path
        if (call, len(self._filled)) in self._known:
            return self._known[call, len(self._filled)]
        values: dict[str, Origins] = defaultdict(frozenset)
        values.update(
            zip((parameter.name for parameter in routine.parameters), given, strict=False)
        )
        frame = _Frame(self, routine, values, path)
        while True:
            before = dict(values), len(self._filled)
            frame.visit(routine.body)
            if before == (dict(values), len(self._filled)):
                self._known[call, len(self._filled)] = frame.results
                return frame.results

    def statics_of(self, routine: code.Routine) -> set[str]:
        """The names of the function's static variables."""
        if id(routine) not in self._statics:
            declarations = (x for x in routine.body.walk() if isinstance(x, code.Declare))
            self._statics[id(routine)] = {x.targets[0].name for x in declarations if x.is_static}
        return self._statics[id(routine)]

    def called(self, call: code.Invoke, given: Sequence[Origins], frame: _Frame) -> Origins:
        """The origins of the result. `given` holds those of the receiver and the arguments."""
        every = _NONE.union(*given)
        self._note(call, bool(every))
        if call.target:
            versions = self._program.versions(call.target, frame.routine.source)
            if versions and len(frame.path) < _MAX_DEPTH:
                arguments = given[bool(call.receiver) :]
                results = (self._run(x, arguments, (*frame.path, id(call))) for x in versions)
                return _NONE.union(*results, *given[: bool(call.receiver)])
            if every or call.type.holds("tensor"):
                self.obstacles.append(f"`{call.name}`, which it calls, could not be read")
            return every
        is_tracked = bool(every & {INPUT, DERIVED, *self._filled})
        if effects.is_in_place(call):
            if any(other & {INPUT, DERIVED, *self._filled} for other in given[1:]):
                self._filled |= given[0]
            self._filled |= given[0] & {INPUT}  # Even `x.mul_(2)` adds to the history of `x`.
            return given[0]
        if not call.type.may_hold_tensors or _ACCESSOR.fullmatch(call.name):
            return _NONE  # Like a pointer, an accessor reaches the memory but not the tensor.
        name = call.name.removesuffix("_symint")
        fresh = frozenset({(*frame.path, id(call))})
        if call.is_aten and _ALLOCATES.fullmatch(name):
            return fresh
        is_operator = name.startswith("operator") and call.operands[0].type.kind in (
            "tensor",
            "scalar",
        )
        if not (call.is_aten or is_operator) or _VIEWS.fullmatch(name):
            return every | fresh if call.type.holds("tensor") else every
        return fresh | {DERIVED} if is_tracked else fresh

    def _note(self, call: code.Invoke, has_tensors: bool) -> None:
        on_tensor = bool(call.receiver and call.receiver.type.kind == "tensor")
        if _RAW.fullmatch(call.name) or (
            on_tensor and call.name == "data" and call.type.kind == "pointer"
        ):
            self.is_raw = True
        if (on_tensor and call.name in ("item", "is_nonzero")) or call.name in (
            "equal",
            "allclose",
        ):
            self.is_raw = True
        if not self.data_dependent_call and needs_data(call):
            self.data_dependent_call = call.name
        if on_tensor and _READS_SIZES.fullmatch(call.name):
            self.reads_sizes = True
        if not call.target and _RANDOM.search(_NOT_RANDOM.sub("", call.qualified)):
            self.obstacles.append("it draws random numbers")
        if has_tensors and not call.target and not call.qualified.startswith(_LIBRARIES):
            self.obstacles.append(f"it passes a tensor to `{call.qualified}`")


class _Frame:
    """One call of one function. A variable has the origins of all that is ever stored in it."""

    def __init__(
        self,
        behaviour: Behaviour,
        routine: code.Routine,
        values: dict[str, Origins],
        path: tuple[int, ...],
    ) -> None:
        self._behaviour, self.routine, self._values, self.path = behaviour, routine, values, path
        self.results = _NONE
        self._statics = behaviour.statics_of(routine)

    def _store(self, name: str, origins: Origins) -> None:
        if name and origins:
            self._values[name] |= origins

    def visit(self, piece: code.Code) -> Origins:
        obstacles = self._behaviour.obstacles
        if isinstance(piece, code.Variable):
            if piece.name in self._statics and piece.type.holds("tensor"):
                obstacles.append("it keeps a tensor from one call to the next")
            return self._values.get(piece.name, _NONE) if piece.type.may_hold_tensors else _NONE
        parts = [self.visit(part) for part in piece.parts()]
        every = _NONE.union(*parts)
        for target in effects.targets_of(piece):
            is_outer = any(isinstance(x, code.Outer) and x.is_mutable for x in target.walk())
            if is_outer or effects.root_of(target) in self._statics:
                obstacles.append("it changes a global or static variable")
            self._store(effects.root_of(target), every)
        match piece:
            case code.Declare(targets=targets):
                for variable in targets:
                    self._store(variable.name, parts[-1])
            case code.ForEach(target=variable):
                self._store(variable.name, parts[1])
            case code.Lambda(parameters=parameters):
                for variable in parameters:
                    self._store(variable.name, frozenset({INPUT}))
            case code.Return(value=code.Expression() as value):
                self.results |= every
                self._refuse_shared(effects.without_conversions(value))
            case code.Dispatch():
                self._behaviour.is_raw = True
            case code.Outer() if piece.is_mutable or piece.type.holds("tensor"):
                obstacles.append(f"it reads the global variable `{piece.name}`")
            case code.Unknown() if every and not piece.type.is_number and "pointer" in piece.why:
                obstacles.append("it calls a function through a pointer")
            case code.Invoke():
                return self._behaviour.called(piece, parts, self)
        is_value = isinstance(piece, code.Expression) and piece.type.may_hold_tensors
        return every if is_value else _NONE

    def _refuse_shared(self, result: code.Expression) -> None:
        is_listed = (
            isinstance(result, code.Construct) or getattr(result, "name", "") == "make_tuple"
        )
        roots = [x for x in getattr(result, "arguments", ()) if is_listed]
        seen: set[object] = set()
        for item in roots:
            is_unpacked = isinstance(effects.without_conversions(item), code.Operate)
            origins = self.visit(item) - {DERIVED}
            if seen & origins and not is_unpacked and not self._are_unpacked(roots):
                self._behaviour.obstacles.append("two of its results may share memory")
            seen |= origins

    def _are_unpacked(self, items: Sequence[code.Expression]) -> bool:
        """Whether the items are different variables of one structured binding."""
        names = [effects.root_of(item) for item in items]
        bindings = (x for x in self.routine.body.walk() if isinstance(x, code.Declare))
        return len(set(names)) == len(names) and any(
            set(names) <= {target.name for target in binding.targets} for binding in bindings
        )
