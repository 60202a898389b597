"""Error messages, less what torch puts around them, and the changes to them that no port avoids."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path

_SOURCE = r"[^\n,]*?\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inl|mm|hip)"
_TRIMMINGS = re.compile(
    "|".join(
        [
            rf"\A(?:[\w~]+(?:<[^\n]*?>)?|operator\S+), {_SOURCE}:\d+, ",  # STD_TORCH_CHECK
            r"\A.*? INTERNAL ASSERT FAILED at .*?please report a bug to PyTorch\. ?",
            r" \(originally from .* API call failed at .*",
            r"\s*Exception raised from .*",
            r" This could be because the operator doesn't exist for this backend.*",
            r"\s*\(Could this error message be improved\?.*",
            r"\s*Invoked with(?: types)?: .*",
        ]
    ),
    re.DOTALL,
)
_MESSAGE_LOST = re.compile(r" API call failed at .*, line \d+$")
_NO_MESSAGE = re.compile(r"(Expected .* to be true, but got false\.)?", re.DOTALL)
_NEGATIVE_SIZE = re.compile(
    r"\w+: Dimension size must be non-negative|Trying to create tensor with negative dimension"
)
_PYBIND_REFUSAL = re.compile(r"\w+\(\): incompatible (function|constructor) arguments")
_DTYPE_QUALIFIER = re.compile(r"(?<=expected scalar type )torch::headeronly::ScalarType::")
_LITERAL = re.compile(r'"((?:[^"\\\n]|\\.)*)"')
_SHORTEST_TELLING_LITERAL = 12


def alert_name(message: str) -> str | None:
    found = re.match(r"(.+?) does not have a deterministic implementation", message)
    return found[1] if found else None


def is_pybind_refusal(message: str) -> bool:
    return bool(_PYBIND_REFUSAL.match(message))


def core(message: str) -> str:
    """A check inside a call through the shim is wrapped twice."""
    while (trimmed := _TRIMMINGS.sub("", message)) != message:
        message = trimmed
    return message.strip()


class Rewordings:
    def __init__(self, old_sources: Path) -> None:
        self._old_sources = old_sources

    def forced(self, old: str, new: str) -> tuple[str, str] | None:
        """If the stable ABI forces this change of message: the old and the new in general words."""
        if _NO_MESSAGE.fullmatch(old) and _NO_MESSAGE.fullmatch(new):
            return "a check without a message quotes its condition", "it gives its place"
        if old == _DTYPE_QUALIFIER.sub("", new):
            return "torch's check of a data pointer names a dtype bare", "with its C++ namespace"
        if _NEGATIVE_SIZE.match(old) and _NEGATIVE_SIZE.match(new):
            return "a factory refuses a negative size", "its stable form does, in other words"
        if _MESSAGE_LOST.search(new) and not any(text in old for text in self._own_texts):
            return "a failing ATen call gives its reason", "it says only that the API call failed"
        return None

    @cached_property
    def _own_texts(self) -> set[str]:
        """A message that the project wrote is one that its port can keep."""
        files = (path for path in self._old_sources.rglob("*") if re.fullmatch(_SOURCE, path.name))
        texts = (path.read_text(errors="replace") for path in files if path.is_file())
        return {
            literal.strip()
            for text in texts
            for literal in _LITERAL.findall(text)
            if len(literal) >= _SHORTEST_TELLING_LITERAL and " " in literal
        }
