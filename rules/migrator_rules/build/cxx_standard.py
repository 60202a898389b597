"""Raises a C++ standard below 17 in the build, since the stable headers need C++17.

Before:

    flags = ["-std=c++14"]

After:

    flags = ["-std=c++17"]
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from migrator.api import Finding, Operation, Phase, Port, fix, on_project
from migrator.api.build import RaiseStandard, is_python
from migrator_rules.build.state import place_of


@on_project(Phase.BUILD)
def raise_standard(port: Port) -> Iterator[Finding | Operation]:
    builders = {library.script for path in port.sources for library in port.build.builders_of(path)}
    for script in port.build.scripts:
        if any(_serves(script, builder) for builder in builders):
            edit = RaiseStandard(port.build, script)
            for found in edit.stale(port.workspace.read(script)):
                yield from (edit, fix(at=place_of(port, script, found[0])))


def _serves(script: str, builder: str) -> bool:
    """Whether the script may set flags for the builder: as itself, from above, or as its helper."""
    folder, name = posixpath.split(script)
    if name == "CMakeLists.txt":
        return not is_python(builder) and builder.startswith(posixpath.join(folder, ""))
    return script == builder or (name != "setup.py" and is_python(script) == is_python(builder))
