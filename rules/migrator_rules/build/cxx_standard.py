"""Raises a C++ standard below 17 in the build, since the stable headers need C++17.

Before:

    extra_compile_args=["-std=c++14"]

After:

    extra_compile_args=["-std=c++17"]
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from migrator.api import Finding, Port, fix, on_project
from migrator_rules.build.state import in_comment, is_python, place_of

_OLD_STANDARD = re.compile(
    r"([-/]std[=: ](?:c|gnu)\+\+|cxx_std_|cuda_std_|(?:CXX|CUDA|HIP)_STANDARD\s+\"?)"
    r"(?:98|03|0x|11|1y|14)\b"
)


@on_project(order=83)
def raise_standard(port: Port) -> Iterator[Finding]:
    builders = {each.script for path in port.sources for each in port.build.builders_of(path)}
    for script in port.build.scripts:
        if not any(_serves(script, builder) for builder in builders):
            continue
        text = port.workspace.read(script)
        for found in reversed(list(_OLD_STANDARD.finditer(text))):
            if not in_comment(text, found.start()):
                text = f"{text[: found.end(1)]}17{text[found.end() :]}"
                yield fix(at=place_of(port, script, found[0]))
        port.workspace.write(script, text)


def _serves(script: str, builder: str) -> bool:
    """Whether the script may set flags for the builder: as itself, from above, or as its helper."""
    folder, name = posixpath.split(script)
    if name == "CMakeLists.txt":
        return not is_python(builder) and builder.startswith(posixpath.join(folder, ""))
    return script == builder or (name != "setup.py" and is_python(script) == is_python(builder))
