"""Raises a C++ standard below 17 in the build, since the stable headers need C++17.

Before:

    extra_compile_args=["-std=c++14"]

After:

    extra_compile_args=["-std=c++17"]
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Finding, Port, fix, on_project
from migrator_rules.build.state import in_comment, place_of

_OLD_STANDARD = re.compile(
    r"([-/]std[=: ](?:c|gnu)\+\+|cxx_std_|cuda_std_|(?:CXX|CUDA|HIP)_STANDARD\s+\"?)"
    r"(?:98|03|0x|11|1y|14)\b"
)


@on_project(order=83)
def raise_standard(port: Port) -> Iterator[Finding]:
    if not any(map(port.build.builders_of, port.sources)):
        return
    for script in port.build.scripts:
        text = port.workspace.read(script)
        for found in reversed(list(_OLD_STANDARD.finditer(text))):
            if not in_comment(text, found.start()):
                text = f"{text[: found.end(1)]}17{text[found.end() :]}"
                yield fix(at=place_of(port, script, found[0]))
        port.workspace.write(script, text)
