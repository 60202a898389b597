"""Torch release numbers and the pins that stand for them."""

from __future__ import annotations

import re
from typing import NamedTuple

from migrator.core.errors import MigrateError


class Release(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def pin(self) -> str:
        """The value of `TORCH_TARGET_VERSION` for this release."""
        return f"0x{self.major:02x}{self.minor:02x}000000000000"

    @classmethod
    def from_pin(cls, pin: int) -> Release:
        return cls(pin >> 56, (pin >> 48) & 0xFF)

    @classmethod
    def parse(cls, text: str) -> Release:
        found = re.fullmatch(r"(\d{1,2})\.(\d{1,2})(\.\d.*)?", text.strip())
        if not found:
            raise MigrateError(f"{text!r} is not a torch release; write it as 2.11")
        return cls(int(found[1]), int(found[2]))


OLDEST = Release(2, 10)
DEFAULT_FLOOR = Release(2, 11)
MPS_FLOOR = Release(2, 14)
PYBIND_FLOOR = Release(2, 14)
