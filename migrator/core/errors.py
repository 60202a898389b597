"""The two ways in which work stops: bad input, and code that has no port."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from migrator.core.span import Span


class MigrateError(Exception):
    """Bad usage, config or input. The message names the cause and the cure; the exit code is 2."""


class CannotPort(Exception):
    """This code has no automatic port. If no rule catches it, the engine reports it as a blocker.

    The blocker stands at `at`, or else at the code that the rule was looking at.
    """

    def __init__(self, why: str, advice: str = "", at: Span | None = None) -> None:
        super().__init__(why)
        self.why, self.advice, self.at = why, advice, at
