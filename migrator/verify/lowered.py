"""Tells rounding that the stable ABI forces from a fault.

The stable dispatcher cannot pass a Scalar, so a port runs an op such as `elu` as several others.
ATen's own kernel may round one number in two ways, by its place in the tensor, so no formula can
match it in the last bit.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch

from migrator.core.verification import Difference
from migrator.verify.replay import Case, Replay


@dataclass
class LoweredOps:
    """For the cases of one op."""

    cases: dict[int, Case]  # by their numbers in the whole replay
    profile: Callable[[list[Case]], tuple[Replay, Replay]]  # costs two processes

    def forced_rounding(self, index: int) -> Difference | None:
        """The change to list, if only the old build runs an ATen op that takes a Scalar."""
        old, new = (x.observation(list(self.cases).index(index)).aten_ops for x in self._profiles)
        names = ", ".join(name for name in old if name not in new and _needs_a_scalar(name))
        if not names:
            return None
        after = "other ops stand in, and round the last bits differently"
        return Difference("rounding", f"it runs {names}, which takes a Scalar", after)

    @cached_property
    def _profiles(self) -> tuple[Replay, Replay]:
        return self.profile(list(self.cases.values()))


def _needs_a_scalar(name: str) -> bool:
    packet = getattr(torch.ops.aten, name.removeprefix("aten::"), None)
    schemas = [getattr(packet, overload)._schema for overload in packet or ()]
    has_scalar = (any("number" in str(x.type) for x in schema.arguments) for schema in schemas)
    return bool(schemas) and all(has_scalar)
