"""Checks the result against the target release, whose headers need not be installed."""

from __future__ import annotations

import re

from migrator.core.release import Release
from migrator.cpp.lex.tokens import bare_code
from migrator.cpp.surface import offered
from migrator.model.includes import includes_in

_STABLE_NAME = re.compile(
    r"\btorch::(?:stable|headeronly)::(?!detail|impl|accelerator\b(?!:))[\w:]*\w"
)
# Every release declares it, but only for a device compiler, so the tables lack it.
_DEVICE_ONLY = {"torch::headeronly::RestrictPtrTraits"}


def missing_in_target(before: str, after: str, target: Release) -> list[str]:
    """The headers and names that the port brought in and that the target does not offer."""
    surface = offered(target)
    headers = {name for name, _ in set(includes_in(after)) - set(includes_in(before))}
    missing = [f"<{h}>" for h in headers if h.startswith("torch/") and not surface.has_header(h)]
    for name in set(_STABLE_NAME.findall(bare_code(after))) - set(_STABLE_NAME.findall(before)):
        parts = name.split("::")
        top = "::".join(parts[: 4 if parts[2] == "accelerator" else 3])
        if not surface.has(top) and top not in _DEVICE_ONLY:
            missing.append(name)
    return sorted(missing)
