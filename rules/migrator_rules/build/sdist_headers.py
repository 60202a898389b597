"""Lists generated headers in `MANIFEST.in`, so that the source distribution still builds.

setuptools packs an extension's sources by itself, but not its headers. A project whose manifest
names none of its headers packs them in some other way, or not at all, and is left alone.

Before:

    include LICENSE

After:

    include LICENSE
    include csrc/stable_compat.h
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from migrator.api import (
    HEADERS,
    Finding,
    Port,
    Span,
    SupportHeader,
    as_bytes,
    fix,
    on_project,
    readable,
)


@on_project(order=88)
def pack_headers(port: Port) -> Iterator[Finding]:
    workspace, known = port.workspace, set(port.project.code)
    new = {x for x in workspace.edited if x.endswith(HEADERS) and x not in known}
    support = SupportHeader.of(port.project).path if new else ""
    for script in sorted({x.script for x in port.build.extensions if x.script.endswith(".py")}):
        folder = posixpath.dirname(script)
        manifest = posixpath.join(folder, "MANIFEST.in")
        text = workspace.read(manifest) if workspace.exists(manifest) else ""
        own = [posixpath.relpath(x, folder) for x in known if x.endswith(HEADERS)] if new else []
        if own and not any(_is_packed(x, readable(text)) for x in own):
            continue
        names = (posixpath.relpath(x, folder) for x in sorted(new, key=lambda x: (x != support, x)))
        missing = [
            x for x in names if not x.startswith("../") and not _is_packed(x, readable(text))
        ]
        if missing:
            # A manifest has no way to quote a space.
            lines = "\n".join(f"include {as_bytes(x).replace(' ', '?')}" for x in missing)
            workspace.write(
                manifest, f"{text}\n{lines}" if text[-1:].strip("\n") else f"{text}{lines}\n"
            )
            yield fix(
                at=Span(manifest if port.project.workspace.exists(manifest) else script, 0, 0)
            )


def _is_packed(name: str, manifest: str) -> bool:
    path = PurePosixPath(name)
    for line in re.sub(r"#.*|\\\n", " ", manifest).splitlines():
        match line.split():
            case ["include", *patterns]:
                found = any(("/" / path).match(f"/{each}") for each in patterns)
            case ["global-include", *patterns]:
                found = any(map(path.match, patterns))
            case ["recursive-include", folder, *patterns]:
                found = path.is_relative_to(folder) and any(map(path.match, patterns))
            case ["graft", folder]:
                found = path.is_relative_to(folder)
            case _:
                found = False
        if found:
            return True
    return False
