"""What one case did on one build, and how much of that the build itself repeats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch

from migrator.verify.arguments import is_differentiable


@dataclass
class Observation:
    """A slot is a result, an input after the call, or a gradient."""

    facts: dict[str, dict[str, str]] = field(default_factory=dict)  # slot, aspect
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)
    error: str = ""
    error_type: str = ""
    phase: str = ""  # of the error: "call" or "backward"
    crash: str = ""
    skipped: str = ""  # why the case could not be run, or says nothing
    microseconds: float | None = None
    noise: dict[str, float] = field(default_factory=dict)  # as a share of the largest value
    unrepeatable: dict[str, torch.Tensor] = field(default_factory=dict)  # masks
    is_unsettled: bool = False  # its results vary, and not only with what fresh memory holds
    broken_promises: list[str] = field(default_factory=list)  # of the op's schema or its fake
    unlike_eager: str = ""  # a slot that has other values under a tool
    failed_checks: list[str] = field(default_factory=list)  # of opcheck
    aten_ops: list[str] = field(default_factory=list)  # that it ran, if the job asks for them

    @property
    def returned(self) -> bool:
        return bool(self.facts) and not self.skipped

    @property
    def works(self) -> bool:
        """For a case under a tool."""
        return not (self.error or self.crash or self.skipped or self.unlike_eager)

    def save(self, path: Path) -> None:
        torch.save(vars(self), path.with_suffix(".part"))
        path.with_suffix(".part").rename(path)

    @classmethod
    def load(cls, path: Path) -> Observation:
        return cls(**torch.load(path, weights_only=True))

    def differs_from(self, other: Observation) -> bool:
        """By more than rounding."""
        if (other.facts, other.error) != (self.facts, self.error):
            return True
        return any(
            bool((distance(tensor, other.tensors[slot]) > rounding_limit(tensor.dtype)).any())
            for slot, tensor in self.tensors.items()
        )

    def measure_against(self, repeats: Sequence[Observation]) -> None:
        """Rounding that varies, as with atomics, is noise. More is not repeatable.

        The first repeat ran with other bytes in fresh memory, which shows what was never set.
        """
        self.is_unsettled = any(map(self.differs_from, repeats[1:]))
        if any((repeat.facts, repeat.error) != (self.facts, self.error) for repeat in repeats):
            self.skipped = "the old build does not repeat its own result"
            return
        for slot, tensor in self.tensors.items():
            spread = torch.stack(
                [distance(tensor, repeat.tensors[slot]) for repeat in repeats]
            ).amax(0)
            wild = spread > rounding_limit(tensor.dtype)
            if wild.any():
                self.unrepeatable[slot] = wild
            if (spread[~wild] > 0).any():
                self.noise[slot] = spread[~wild].max().item()


def distance(old: torch.Tensor, new: torch.Tensor) -> torch.Tensor:
    """For each element, as a share of the largest old value. NaN equals NaN."""
    if not is_differentiable(old):
        return torch.where(old == new, 0.0, torch.inf).double()
    wide = torch.complex128 if old.is_complex() else torch.float64
    old, new = old.to(wide), new.to(wide)
    finite = old[old.isfinite()].abs()
    scale = finite.max() if finite.numel() else 1.0
    apart = ((old - new).abs() / scale).nan_to_num(torch.inf, torch.inf)
    return apart.masked_fill((old == new) | (old.isnan() & new.isnan()), 0)


def epsilon(dtype: torch.dtype) -> float:
    return float(torch.finfo(dtype).eps) if dtype.is_floating_point or dtype.is_complex else 0.0


def rounding_limit(dtype: torch.dtype) -> float:
    """Half of the digits: no order of summing explains more."""
    return float(epsilon(dtype) ** 0.5)
