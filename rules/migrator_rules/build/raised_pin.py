"""Raises the build's own pin to `--target`, or to 2.10, where the stable ABI starts.

Without `--target` a shared pin stays, and a source that needs a later release overrides it.

Before:

    flags = ["-DTORCH_TARGET_VERSION=0x0209000000000000"]

After:

    flags = ["-DTORCH_TARGET_VERSION=0x020a000000000000"]
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Operation, Phase, Port, change, fix, floor_of, on_project
from migrator.api.build import PIN_MACRO, RaisePin
from migrator_rules.build.state import place_of


@on_project(Phase.INCLUDES)  # The other build rules need to see the new pin.
def raise_pin(port: Port) -> Iterator[Finding | Operation]:
    old, new = port.build.pin, floor_of(port.project, "cpu").release
    scripts = {script: port.workspace.read(script) for script in port.build.scripts}
    if old is None or not any(PIN_MACRO in text for text in scripts.values()):
        return
    for script, text in scripts.items():
        edit = RaisePin(port.build, script, old, new)
        for found in edit.stale(text):
            place = place_of(port, script, found[0])
            yield from (edit, fix(at=place))
            yield change(place, f"all that shares the pin of {old} now needs torch {new}")
