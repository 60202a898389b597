"""Raises the build's own pin to `--target`.

Without `--target` a shared pin stays, and a source that needs a later release overrides it.

Before:

    TORCH_TARGET_VERSION = "0x020b000000000000"

After, with `--target 2.14`:

    TORCH_TARGET_VERSION = "0x020e000000000000"
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Port, Release, change, fix, floor_of, on_project
from migrator.api.build import PIN_MACRO, PIN_VALUE
from migrator_rules.build.state import in_comment, place_of


@on_project(order=82)
def raise_pin(port: Port) -> Iterator[Finding]:
    old, new = port.build.pin, floor_of(port.project, "cpu").release
    if old is None or old >= new:
        return
    scripts = {script: port.workspace.read(script) for script in port.build.scripts}
    if not any(PIN_MACRO in text for text in scripts.values()):
        return
    for script, text in scripts.items():
        for found in reversed(list(PIN_VALUE.finditer(text))):
            pin = Release.from_pin(int(found[0], 16))
            is_pin = int(found[0], 16) == int(pin.pin, 16) and not in_comment(text, found.start())
            if is_pin and old <= pin < new:
                text = text[: found.start()] + new.pin + text[found.end() :]
                place = place_of(port, script, found[0])
                yield fix(at=place)
                yield change(place, f"all that shares the pin of {pin} now needs torch {new}")
        port.workspace.write(script, text)
