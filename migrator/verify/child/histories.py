"""Remembers the calls that made and changed each bound C++ object, for a replay to repeat."""

from __future__ import annotations

import io
import json
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import torch

from migrator.verify.arguments import Arguments
from migrator.verify.child.sampler import MAX_CALL_MIB, storage_size
from migrator.verify.child.stand_ins import ARRAY, ENUM, OBJECT

_MAX_STEPS = 2000
_MAX_ARRAY_VALUES = 100_000
_UNSEEN = "an object was made where the recorder could not see it"
_PLAIN = (type(None), bool, int, float, complex, str, bytes, torch.dtype, torch.device, torch.Size)


@dataclass
class _Family:
    """Objects that met in some call, and so share one history."""

    steps: dict[int, tuple[int, str, Any, bool]] = field(default_factory=dict)
    size: int = 0  # of the tensors in the steps, in bytes
    lost: str = ""  # why the history cannot be replayed
    joined: _Family | None = None

    @property
    def root(self) -> _Family:
        family = self
        while family.joined:
            family = family.joined
        return family

    def absorb(self, other: _Family) -> None:
        if other is not self:
            self.steps |= other.steps
            self.size += other.size
            self.lost = self.lost or other.lost
            other.steps, other.joined = {}, self


@dataclass
class Step:
    """One call that is under way."""

    number: int
    target: str
    arguments: Arguments  # with marked strings in place of what cannot be stored
    family: _Family | None = None  # of the objects among the arguments
    earlier: Arguments | None = None  # a copy from before the call, which may write its tensors

    @property
    def lost(self) -> str:
        return self.family.lost if self.family else ""

    def setup(self) -> bytes:
        if not self.family:
            return b""
        buffer = io.BytesIO()
        torch.save([step for _, step in sorted(self.family.steps.items())], buffer)
        return buffer.getvalue()


class Histories:
    def __init__(self, classes: Mapping[type, str]) -> None:
        self._classes = classes
        self._known: dict[int, tuple[str, _Family]] = {}  # by `id`: the object's mark and family
        self._numbers = count()

    def begin(self, target: str, args: Any, kwargs: Any) -> Step:
        families: list[_Family] = []
        arguments = Arguments(*self._marked([list(args), kwargs], families))
        step = Step(next(self._numbers), target, arguments)
        if families:
            step.family = max(families, key=lambda family: len(family.steps))
            for family in families:
                step.family.absorb(family.root)
            step.earlier = None if step.lost else _copied(arguments)
        return step

    def finish(self, step: Step, result: Any, *, raised: bool) -> None:
        made = [] if raised else list(self._objects_in(result, ()))
        if not made and not step.family:
            return
        family = step.family.root if step.family else _Family()
        for place, value in made:
            if id(value) in self._known:
                family.absorb(self._known[id(value)][1].root)
            else:
                self._known[id(value)] = OBJECT + json.dumps([step.number, *place]), family
                weakref.finalize(value, self._known.pop, id(value))
        family.lost = family.lost or _obstacle(step, family)
        if family.lost:
            family.steps.clear()
        else:
            stored = step.earlier or _copied(step.arguments)
            family.steps[step.number] = step.number, step.target, tuple(stored), raised
            family.size += sum(map(storage_size, stored.tensors().values()))

    def _class_name(self, value: Any) -> str:
        return next((self._classes[k] for k in type(value).__mro__ if k in self._classes), "")

    def _marked(self, value: Any, families: list[_Family]) -> Any:
        if isinstance(value, dict):
            return {key: self._marked(item, families) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(self._marked(item, families) for item in value)
        if name := self._class_name(value):
            if hasattr(type(value), "__members__"):
                return f"{ENUM}{name}.{value.name}" if value.name.isidentifier() else value
            mark, family = self._known.get(id(value)) or ("", _Family(lost=_UNSEEN))
            families.append(family.root)
            return mark
        if (
            type(value).__module__ == "numpy"
            and hasattr(value, "dtype")
            and value.dtype.kind in "biuf"
        ):
            if type(value).__name__ != "ndarray":
                return value.item()
            if value.size <= _MAX_ARRAY_VALUES:
                return ARRAY + json.dumps([value.dtype.name, value.shape, value.tolist()])
        return value

    def _objects_in(self, value: Any, place: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
        if isinstance(value, list | tuple | dict):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(key, int | str):
                    yield from self._objects_in(item, (*place, key))
        elif self._class_name(value) and not hasattr(type(value), "__members__"):
            yield place, value


def _copied(arguments: Arguments) -> Arguments:
    return arguments.map(lambda t: t.detach().clone().requires_grad_(t.requires_grad))


def _obstacle(step: Step, family: _Family) -> str:
    """Why a replay could not repeat this step, or "" if it could."""
    values = (value for _, value in step.arguments.leaves())
    if not all(type(v) in (*_PLAIN, torch.Tensor, torch.nn.Parameter) for v in values):
        return "an object was given an argument that cannot be saved"
    if len(family.steps) >= _MAX_STEPS or family.size > MAX_CALL_MIB << 20:
        return f"an object took over {_MAX_STEPS} calls or {MAX_CALL_MIB} MiB to make"
    return ""
