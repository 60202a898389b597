"""Raises the lower bound of a requirement, and leaves the rest of its text as it is."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from migrator.core.errors import CannotPort

_PARTS = re.compile(
    r"(?P<name>\s*[\w.-]+(?:\s*\[[^\]]*\])?)(?P<specifiers>[^;]*?)(?P<rest>\s*(?:;.*)?)"
)
_LOWER_BOUND = re.compile(r">=?(\s*)[\w.+!]+")


class Minimum(NamedTuple):
    package: str
    version: str
    marker: str = ""

    @property
    def requirement(self) -> str:
        return f"{self.package}>={self.version}" + (f"; {self.marker}" if self.marker else "")

    def is_named_in(self, texts: Iterable[str]) -> bool:
        return any(map(self._parsed, texts))

    def is_met_by(self, texts: Iterable[str]) -> bool:
        """Whether these requirements keep older versions out, on the marker's platform if any."""
        found = list(filter(None, map(self._parsed, texts)))
        if self.marker:
            applying = (x for x in found if x.marker is None or self._has_this_marker(x))
            return any(self._keeps_older_out(x.specifier) for x in applying)
        return bool(found) and all(self._keeps_older_out(x.specifier) for x in found)

    def changes(self, texts: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """The index of each requirement to change, with the requirements that take its place."""
        found = {index: x for index, text in enumerate(texts) if (x := self._parsed(text))}
        own = [index for index, x in found.items() if not self.marker or self._has_this_marker(x)]
        for index in own:
            parts = _PARTS.fullmatch(texts[index])
            assert parts, "every valid requirement has these parts"
            raised = parts["name"] + self.raised_specifiers(parts["specifiers"]) + parts["rest"]
            if raised != texts[index]:
                yield index, [raised]
        if found and not own and not self.is_met_by(texts):
            general = [x.specifier for x in found.values() if x.marker is None]
            for specifiers in general:
                self.raised_specifiers(str(specifiers))  # It raises if they rule the minimum out.
            yield max(found), [texts[max(found)], self.requirement]

    def raised_specifiers(self, text: str) -> str:
        try:
            specifiers = SpecifierSet(text.strip(" ()"))
        except InvalidSpecifier:
            raise CannotPort(f"`{text}` is not a version of {self.package}") from None
        if self._keeps_older_out(specifiers):
            return text
        if not all(x.operator == "!=" or x.contains(self.version) for x in specifiers):
            raise CannotPort(f"`{self.package}{text}` rules out {self.version}")
        if _LOWER_BOUND.search(text):
            return _LOWER_BOUND.sub(rf">=\g<1>{self.version}", text)
        return f">={self.version}" + (f",{specifiers}" if len(specifiers) else "")

    def _keeps_older_out(self, specifiers: Iterable[Specifier]) -> bool:
        bounds = (x.version for x in specifiers if x.operator in (">=", ">", "==", "~="))
        return any(Version(bound.removesuffix(".*")) >= Version(self.version) for bound in bounds)

    def _parsed(self, text: str) -> Requirement | None:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            return None
        is_ours = canonicalize_name(requirement.name) == canonicalize_name(self.package)
        return requirement if is_ours and not requirement.url else None

    def _has_this_marker(self, requirement: Requirement) -> bool:
        return requirement.marker == Requirement(self.requirement).marker
