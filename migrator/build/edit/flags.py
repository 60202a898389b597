"""Operations that raise a value in the build's flags, however the script hands it on."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from migrator.build.edit.operation import BuildEdit, Way
from migrator.build.info import PIN_VALUE, BuildInfo
from migrator.core.errors import CannotPort
from migrator.core.release import Release
from migrator.core.workspace import Workspace

_OLD_STANDARD = re.compile(
    r"(?:[-/]std[=: ](?:c|gnu)\+\+|cxx_std_|cuda_std_|(?:CXX|CUDA|HIP)_STANDARD\s+\"?)"
    r"(98|03|0x|11|1y|14)\b"
)


@dataclass(frozen=True)
class _RaiseValues(BuildEdit):
    """The check is a search of the text, since a value may reach the compiler by an unread way."""

    path: str  # of the script

    @property
    def script(self) -> str:
        return self.path

    def stale(self, text: str) -> Iterator[re.Match[str]]:
        """The values to raise, in the text of the script."""
        raise NotImplementedError

    def _raised(self, text: str, found: re.Match[str]) -> str:
        raise NotImplementedError

    def ways(self, before: BuildInfo) -> Iterable[Way]:
        return [self._raise_all]

    def _raise_all(self, workspace: Workspace) -> None:
        text = workspace.read(self.path)
        for found in reversed(list(self.stale(text))):
            text = self._raised(text, found)
        workspace.write(self.path, text)

    def check(self, before: BuildInfo, after: BuildInfo, workspace: Workspace) -> None:
        if left := next(self.stale(workspace.read(self.path)), None):
            raise CannotPort(f"{posixpath.basename(self.path)} still says {left[0]}")


@dataclass(frozen=True)
class RaiseStandard(_RaiseValues):
    """Raise every C++ standard below 17 that the script asks for."""

    @property
    def advice(self) -> str:
        return "Build as C++17 or later."

    def stale(self, text: str) -> Iterator[re.Match[str]]:
        return (found for found in _OLD_STANDARD.finditer(text) if not _in_comment(text, found))

    def _raised(self, text: str, found: re.Match[str]) -> str:
        return f"{text[: found.start(1)]}17{text[found.end(1) :]}"


@dataclass(frozen=True)
class RaisePin(_RaiseValues):
    """Raise the script's pins from `old` up, and the comment above each that names its release."""

    old: Release
    new: Release

    @property
    def advice(self) -> str:
        return f"Set the pin to {self.new.pin}."

    def stale(self, text: str) -> Iterator[re.Match[str]]:
        for found in PIN_VALUE.finditer(text):
            pin = Release.from_pin(int(found[0], 16))
            is_pin = int(found[0], 16) == int(pin.pin, 16) and not _in_comment(text, found)
            if is_pin and self.old <= pin < self.new:
                yield found

    def _raised(self, text: str, found: re.Match[str]) -> str:
        # Both releases have two digits after the dot, so the offsets of other pins hold.
        release = re.escape(str(Release.from_pin(int(found[0], 16))))
        head, rest = text[: found.start()], text[found.end() :]
        above = rf"(#[^\n]*torch ){release}(?=\b[^\n]*\n[^\n]*\Z)"
        head = re.sub(above, rf"\g<1>{self.new}", head, flags=re.IGNORECASE)
        return (
            head
            + self.new.pin
            + re.sub(rf"\A([^\n]*#[^\n]*){release}\b", rf"\g<1>{self.new}", rest)
        )


def _in_comment(text: str, found: re.Match[str]) -> bool:
    """Python and CMake both comment with `#`."""
    line = text[text.rfind("\n", 0, found.start()) + 1 : found.start()]
    return "#" in re.sub(r"\"[^\"]*\"|'[^']*'", "", line)
