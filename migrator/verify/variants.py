"""The cases that one recorded call gives: the same call, with inputs that tests rarely try."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import torch

from migrator.verify.arguments import Arguments, is_differentiable, parameter_name, short
from migrator.verify.child.stand_ins import MARK
from migrator.verify.child.tracers import TRACERS
from migrator.verify.recording import Call

_DTYPES = (
    *(torch.float32, torch.float64, torch.float16, torch.bfloat16),
    *(torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool),
    *(torch.complex64, torch.complex128),
)
_OFFSET = 16  # elements; enough to keep vectorised loads aligned
_FILLER = 3

Change = Callable[[torch.Tensor], torch.Tensor]


class Mode(Enum):
    PLAIN = auto()
    GRADIENTS = auto()
    DETERMINISTIC = auto()  # with gradients too, since alerts are mostly in the backward
    INPUTS_LATE = auto()  # on a side stream, which has yet to fill the inputs
    DEFAULT_STREAM_BUSY = auto()  # on a side stream; work on the default one would end too late
    TIMING = auto()
    SECOND_GRADIENTS = auto()
    AUTOCAST = auto()

    @property
    def has_gradients(self) -> bool:
        return self in (Mode.GRADIENTS, Mode.SECOND_GRADIENTS, Mode.DETERMINISTIC)


@dataclass(frozen=True)
class Variant:
    name: str
    change: Callable[[Arguments], Arguments] = lambda arguments: arguments
    mode: Mode = Mode.PLAIN
    # The arguments may not fit each other. A kernel that takes them unchecked goes out of bounds,
    # which no port can match, so such a case shows only whether a check was kept.
    misfit: bool = False
    tool: str = ""  # one of `TOOLS`, if the case shows only whether the call works under it

    def inputs(self, call: Call) -> Arguments:
        """Fresh on every use, since the op may write to them."""
        recorded = Arguments.from_bytes(call.arguments)
        if not self.mode.has_gradients:
            return self.change(recorded.map(torch.Tensor.detach))
        if any(tensor.requires_grad for tensor in recorded.tensors().values()):
            return recorded
        return recorded.map(lambda tensor: tensor.requires_grad_(is_differentiable(tensor)))


AS_RECORDED = Variant("as recorded")
TIMING = Variant("timing", mode=Mode.TIMING)
GRADIENTS = Variant("with gradients", mode=Mode.GRADIENTS)
OPCHECK = "opcheck"
TOOLS = (OPCHECK, *TRACERS)


def variants_of(call: Call) -> dict[str, Variant]:
    arguments = Arguments.from_bytes(call.arguments, "cpu")
    tensors = arguments.tensors(call.parameters)
    found = [AS_RECORDED, *_spellings(call, arguments), *_modes(call, tensors)]
    if not call.setup:  # else the time would be that of making the objects
        found.insert(1, TIMING)
    if "::" not in call.target:
        found += _wrong_types(call, arguments)
    dense = {name: tensor for name, tensor in tensors.items() if _can_relayout(tensor)}
    if dense:
        found += _together(list(dense.values()))
    for name, tensor in dense.items():
        found += _alone(call, name, tensor, only_one=len(dense) == 1)
    found += _numbers(call, arguments)
    if tensors and not call.setup and not call.raised:
        found += [Variant(f"under {tool}", tool=tool) for tool in TOOLS]
    return {variant.name: variant for variant in found}


def has_stand_ins(call: Call) -> bool:
    """Whether some argument is an enum, a NumPy array or a C++ object."""
    values = Arguments.from_bytes(call.arguments, "cpu").leaves()
    return any(isinstance(value, str) and value.startswith(MARK) for _, value in values)


def _spellings(call: Call, arguments: Arguments) -> Iterator[Variant]:
    names, required = call.parameters, call.required
    if not names or len(arguments.args) > len(names):
        return

    def without_defaults(given: Arguments) -> Arguments:
        kwargs = {key: value for key, value in given.kwargs.items() if key not in names[required:]}
        return Arguments(given.args[:required], kwargs)

    def by_keyword(given: Arguments) -> Arguments:
        return Arguments([], dict(zip(names, given.args, strict=False)) | given.kwargs)

    if len(arguments.args) + len(arguments.kwargs) > required:
        yield Variant("with default arguments", without_defaults)
    # A parameter that has no name is arg0 to pybind11, and _0 in an inferred schema.
    if arguments.args and not call.setup and not {"arg0", "_0"} & set(names):
        yield Variant("by keyword", by_keyword)


def _wrong_types(call: Call, arguments: Arguments) -> Iterator[Variant]:
    """pybind11 refuses these with a TypeError. One argument of each type is tried."""
    positions = {type(value): position for position, value in enumerate(arguments.args)}
    for kind, wrong in ((torch.Tensor, None), (int, 0.5), (float, "text")):
        if kind in positions:
            name = parameter_name(call.parameters, positions[kind])
            change = partial(Arguments.replacing, key=positions[kind], value=wrong)
            yield Variant(f"with {name} = {wrong!r}", change, misfit=True)


def _numbers(call: Call, arguments: Arguments) -> Iterator[Variant]:
    given: list[tuple[int | str, object]] = [*enumerate(arguments.args), *arguments.kwargs.items()]
    for key, value in given:
        name = key if isinstance(key, str) else parameter_name(call.parameters, key)
        others: dict[float, bool]  # and whether that is a misfit
        if isinstance(value, bool):
            others = {not value: False}
        elif isinstance(value, int):
            others = {0: True, -1: True}
        elif isinstance(value, float):
            # The first has digits that a float parameter would lose.
            others = {0.9 * value + 0.013: False, -1.0: True}
        else:
            continue
        for other, misfit in others.items():
            if other != value:
                change = partial(Arguments.replacing, key=key, value=other)
                yield Variant(f"with {name} = {other}", change, misfit=misfit)


def _modes(call: Call, tensors: dict[str, torch.Tensor]) -> Iterator[Variant]:
    if any(map(is_differentiable, tensors.values())):
        yield GRADIENTS
        yield Variant("with second gradients", mode=Mode.SECOND_GRADIENTS)
        if not call.autocast and call.device in ("cpu", "cuda"):
            yield Variant("under autocast", mode=Mode.AUTOCAST)
    yield Variant("with deterministic algorithms on", mode=Mode.DETERMINISTIC)
    if call.device == "cuda":
        yield Variant("on a side stream", mode=Mode.INPUTS_LATE)
        yield Variant("on a side stream, the default one busy", mode=Mode.DEFAULT_STREAM_BUSY)


def _together(tensors: list[torch.Tensor]) -> Iterator[Variant]:
    def every(change: Change) -> Callable[[Arguments], Arguments]:
        return lambda given: given.map(lambda t: change(t) if _can_relayout(t) else t)

    yield Variant("with offset views", every(_offset))
    if any(tensor.dim() for tensor in tensors):
        yield Variant("with non-contiguous inputs", every(_strided))
        yield Variant("with empty inputs", every(_empty))
    if any(tensor.dim() > 1 for tensor in tensors):
        yield Variant("with transposed inputs", every(_transposed))
    if any(tensor.dim() == 4 for tensor in tensors):
        yield Variant("with channels-last inputs", every(_channels_last))
    present = list(dict.fromkeys(tensor.dtype for tensor in tensors if tensor.dtype in _DTYPES))
    for old in present[:2]:
        for new in _DTYPES:
            if new != old:
                cast = every(partial(_cast_if, old=old, new=new))
                yield Variant(f"with {short(new)} for {short(old)}", cast)


def _alone(call: Call, name: str, tensor: torch.Tensor, *, only_one: bool) -> Iterator[Variant]:
    """One input is changed, so that a check on another cannot hide a dropped check on it."""

    def one(change: Change) -> Callable[[Arguments], Arguments]:
        def apply(given: Arguments) -> Arguments:
            chosen = given.tensors(call.parameters)[name]
            return given.map(lambda each: change(each) if each is chosen else each)

        return apply

    misfit = partial(Variant, misfit=True)
    yield misfit(f"with a dimension added to {name}", one(lambda t: _offset(t.unsqueeze(0))))
    if tensor.dim():
        yield misfit(f"with a dimension taken from {name}", one(lambda t: _offset(t)[0]))
        yield misfit(f"with {name} longer in its last dimension", one(partial(_longer, dim=-1)))
    if tensor.dim() > 1:
        yield misfit(f"with {name} longer in its first dimension", one(partial(_longer, dim=0)))
    if only_one:
        return
    if tensor.dim():
        yield Variant(f"with {name} non-contiguous", one(_strided))
        yield Variant(f"with {name} empty", one(_empty))
    if call.device != "cpu":
        yield misfit(f"with {name} on the CPU", one(torch.Tensor.cpu))
    if tensor.dtype in _DTYPES:
        other = torch.float16 if tensor.dtype == torch.float32 else torch.float32
        cast = partial(_cast_if, old=tensor.dtype, new=other)
        yield misfit(f"with {name} as {short(other)}", one(cast))


def _can_relayout(tensor: torch.Tensor) -> bool:
    if tensor.is_quantized:
        return bool(tensor.qscheme() == torch.per_tensor_affine)
    return tensor.layout == torch.strided and not tensor.is_nested


def _laid_out(
    tensor: torch.Tensor, order: list[int], step: int = 1, start: int = 0
) -> torch.Tensor:
    """The same values with dimensions in `order`, outermost first, in a storage with room to spare.

    A kernel that ignores the layout then reads known filler, not whatever the heap holds.
    """
    strides, reach = [0] * tensor.dim(), step
    for dim in reversed(order):
        strides[dim] = reach
        reach *= max(tensor.size(dim), 1)
    size = (start + 4 * reach + _OFFSET,)
    if tensor.is_quantized:
        filler = torch.full(size, float(_FILLER), device=tensor.device)
        storage = torch.quantize_per_tensor(
            filler, tensor.q_scale(), tensor.q_zero_point(), tensor.dtype
        )
    else:
        storage = tensor.new_full(size, _FILLER)
    return storage.as_strided(tensor.shape, strides, start).copy_(tensor)


def _offset(tensor: torch.Tensor) -> torch.Tensor:
    return _laid_out(tensor, list(range(tensor.dim())), start=_OFFSET)


def _strided(tensor: torch.Tensor) -> torch.Tensor:
    return _laid_out(tensor, list(range(tensor.dim())), step=2)


def _transposed(tensor: torch.Tensor) -> torch.Tensor:
    return _laid_out(tensor, list(reversed(range(tensor.dim()))))


def _channels_last(tensor: torch.Tensor) -> torch.Tensor:
    return _laid_out(tensor, [0, 2, 3, 1]) if tensor.dim() == 4 else tensor


def _empty(tensor: torch.Tensor) -> torch.Tensor:
    return tensor[:0].clone() if tensor.dim() else tensor


def _longer(tensor: torch.Tensor, dim: int) -> torch.Tensor:
    return _offset(torch.cat([tensor, tensor.narrow(dim, 0, min(1, tensor.size(dim)))], dim))


def _cast_if(tensor: torch.Tensor, old: torch.dtype, new: torch.dtype) -> torch.Tensor:
    if tensor.dtype != old:
        return tensor
    order = sorted(range(tensor.dim()), key=lambda dim: -tensor.stride(dim))
    return _laid_out(tensor.to(new), order)
