"""Progress, on stderr: one changing line on a terminal, plain lines anywhere else."""

from __future__ import annotations

import os
import sys


def say(text: str) -> None:
    print(f"migrate: {text}", file=sys.stderr, flush=True)


class Progress:
    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def __enter__(self) -> Progress:
        return self

    def __call__(self, text: str) -> None:
        """A text of several lines is there to be read, so it stays."""
        if self._in_place and "\n" in text:
            self("")
            say(text)
        elif self._in_place:
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(f"\r\x1b[K{text[: width - 1]}", end="", file=sys.stderr, flush=True)
        else:
            say(text)

    def __exit__(self, *_: object) -> None:
        if self._in_place:
            self("")
