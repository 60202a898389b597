"""Kernels that take a Scalar, which the stable dispatcher cannot pass.

Such a kernel is registered for a private op that takes each Scalar as a list of three numbers.
The rule `scalar-argument` writes the Python kernel that forwards the public op to it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import Finding, Span, change, fix
from migrator_rules.registration.kernels import Kernel


class Forwarded(NamedTuple):
    """A fact: the registration that follows `place` now serves the private op."""

    place: Span
    name: str  # as the registration spells it, perhaps with a namespace and an overload


def private_name(name: str) -> str:
    namespace, separator, rest = name.rpartition("::")
    return f"{namespace}{separator}_{rest.replace('.', '_')}_unpacked"


def forwarding(kernel: Kernel, name: str, place: Span) -> Iterator[Finding]:
    if kernel.takes_scalar:
        yield fix(at=place, helpers=["ScalarBoxing"], facts=[Forwarded(place, name)])
        yield change(
            place,
            "an op that takes a Scalar now gets its kernel from the package's Python, so it needs "
            "that Python to be imported, and each call takes some microseconds more",
        )
