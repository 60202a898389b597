"""C++ in Python strings keeps building, and is reported."""

import runpy

import pytest

from tests import harness
from tests.engine.sources import op
from tests.parsing.projects import of_rule, planned, setup_py

ROWS = "#pragma once\n#include <ATen/ATen.h>\ninline int rows(at::Tensor x) { return x.size(0); }\n"
CALL = "def build():\n    return load_inline('jit', SOURCE)\n"


def test_a_string_gets_the_headers_as_they_were(tmp_path):
    files = {
        "a.cpp": op("a", "rows(x);", ["include/rows.h"]),
        "include/rows.h": ROWS,
        "include/all.h": '#include "rows.h"\n',
        "text.py": """FOLDER = "include"\nSOURCE = f'#include "{FOLDER}/all.h"\\n'  # all.h\n""",
        "jit.py": f"from text import SOURCE\n{CALL}",
    }
    root = harness.make_project(tmp_path, files)
    outcome = harness.port_cleanly(root)
    assert {x.level for x in of_rule(outcome, "embedded-source")} == {"note", "change"}
    (root / "jit.cpp").write_text(runpy.run_path(root / "text.py")["SOURCE"])
    reached = harness.run(["g++", "-MM", "-MG", "jit.cpp"], cwd=root).split()
    assert "include/rows.h" not in reached
    assert (root / "include/rows_legacy.h").read_text().endswith(ROWS)
    assert "include/rows_legacy.h" in reached


def test_a_project_of_strings_alone_has_something_to_do(tmp_path):
    script = f'SOURCE = "torch::Tensor twice(torch::Tensor x) {{ return x * 2; }}"\n{CALL}'
    done = harness.migrate("all", "-C", harness.make_project(tmp_path, {"jit.py": script}))
    assert (done.returncode, "Nothing to do" in done.stdout) == (1, False)
    assert "jit.py:3" in done.stdout


@pytest.mark.parametrize(
    "files",
    [
        {"jit.py": f"SOURCE = open('a.cpp').read()\n{CALL}"},
        {
            "more.cpp.in": '#include "rows.h"\nint @NAME@(at::Tensor x) { return rows(x); }\n',
            "setup.py": setup_py(extra="generate('more.cpp.in')"),
        },
    ],
    ids=["pasted", "generated"],
)
def test_what_would_no_longer_compile_blocks(tmp_path, files):
    outcome = planned(tmp_path, {"a.cpp": op("a", "rows(x);", ["rows.h"]), "rows.h": ROWS, **files})
    assert [blocker.rule for blocker in outcome.blockers] == ["embedded-source"]
