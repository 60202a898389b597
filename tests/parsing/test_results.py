"""What one run leaves for the next, and what it tells while it runs."""

import uuid

import pytest

from migrator.core.request import Request
from migrator.engine import parser
from migrator.engine.pipeline import plan
from tests import harness
from tests.engine.sources import op
from tests.parsing.projects import planned


def unseen_project(root, names):
    """The comment makes each source one that no earlier run has analysed."""
    files = {f"{name}.cpp": f"// {uuid.uuid4()}\n{op(name)}" for name in names}
    return Request(harness.make_project(root, files), jobs=1)


def test_an_interrupted_scan_keeps_what_it_has_analysed(tmp_path):
    def interrupt(text):
        if text.startswith("analysing 2/3"):
            raise KeyboardInterrupt

    request, told = unseen_project(tmp_path, "abc"), []
    with pytest.raises(KeyboardInterrupt):
        plan(request, interrupt)
    assert not plan(request, told.append).blockers
    assert [text for text in told if text.startswith("analysing")] == [
        "analysing: 2 unchanged since an earlier run",
        "analysing 1/1 c.cpp",
    ]


@pytest.mark.parametrize(
    ("elapsed", "estimate"), [(1, ""), (10, " (about 30 s left)"), (100, " (about 5 min left)")]
)
def test_progress_estimates_the_time_left(elapsed, estimate):
    assert parser._time_left(elapsed, done=25, total=100) == estimate


@pytest.mark.parametrize("name", ["custom.h", "deep/custom.h"])
def test_a_header_that_comes_to_hide_another_is_noticed(tmp_path, name):
    files = {
        "a.cpp": f"#include <{name}>\n" + op("a", "return x.contiguous().narrow(0, 0, WIDTH);")
    }
    flags = (f"-I{tmp_path / 'first'}", f"-I{tmp_path / 'second'}")
    harness.make_project(tmp_path, {f"second/{name}": "#define WIDTH 1\n", "first/deep/x.h": ""})
    assert not planned(tmp_path / "project", files, flags=flags).blockers
    harness.make_project(tmp_path, {f"first/{name}": "\n"})
    (blocker,) = planned(tmp_path / "project", files, flags=flags).blockers
    assert "WIDTH" in blocker.text
