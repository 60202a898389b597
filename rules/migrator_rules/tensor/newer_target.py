"""The finding for code that only a newer torch lets stable code express."""

from __future__ import annotations

from migrator.api import Call, Finding, Name, Release, Unit, manual, offered, tabled_releases


def first_release_with(name: str) -> Release | None:
    return next((release for release in tabled_releases() if offered(release).has(name)), None)


def needs_newer_target(place: Call | Name, what: str, name: str, unit: Unit) -> Finding:
    """`name` is the shim or the stable name that `what` depends on."""
    since = first_release_with(name)
    why = f"{what} is in the stable ABI from torch {since}, and the target is {unit.target}"
    return manual(place, why, f"Pass --target {since}.")
