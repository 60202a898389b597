"""Small functions that a port could change in silence, each with the answer that ATen gives.

In the sources beside this file, `// => ANSWER` follows each function's head. It gets the tensor
`arange(6.0).view(2, 3)` and returns text; an exception counts as "Type: message". With
`IDIOMS_LEGACY=1` the sources are built as they are, which checks the answers themselves.
"""

import functools
import os
import re
from pathlib import Path

import pytest
import torch

from tests import harness

pytestmark = pytest.mark.xdist_group("idioms")
HERE = Path(__file__).parent
IDIOM = re.compile(r"^std::string (\w+)\(.*\{ // => ?(.*)$", re.MULTILINE)
CHECK_PREFIX = re.compile(r"^\S+, \S+:\d+, |^\[F[^]]*\] ")
CASES = [
    pytest.param(source.stem, name, answer, id=f"{source.stem}-{name}")
    for source in sorted(HERE.glob("*.cpp"))
    for name, answer in IDIOM.findall(source.read_text())
]


def with_registration(stem):
    text = (HERE / f"{stem}.cpp").read_text()
    ops = "".join(f'  m.def("{name}", &{name});\n' for name, _ in IDIOM.findall(text))
    return f"{text}\nTORCH_LIBRARY(idioms_{stem}, m) {{\n{ops}}}\n"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    @functools.cache
    def build(stem):
        root = harness.make_project(
            tmp_path_factory.mktemp(stem), {"source.cpp": with_registration(stem)}
        )
        flags = ["-fopenmp"] if stem == "threads" else []
        try:
            if os.environ.get("IDIOMS_LEGACY"):
                return harness.load(harness.build_legacy(root, *flags), f"idioms_{stem}")
            harness.port_cleanly(root)
            return harness.load(harness.build_stable(root, *flags), f"idioms_{stem}")
        except AssertionError as error:
            return error  # so that the source's other idioms do not build it again

    threads = torch.get_num_threads()
    torch.set_num_threads(4)
    yield build
    torch.set_num_threads(threads)


@pytest.mark.parametrize(("stem", "name", "answer"), CASES)
def test_idiom(library, stem, name, answer):
    ops = library(stem)
    if isinstance(ops, AssertionError):
        pytest.fail(str(ops), pytrace=False)
    try:
        found = getattr(ops, name)(torch.arange(6.0).view(2, 3))
    except Exception as error:
        found = f"{type(error).__name__}: {CHECK_PREFIX.sub('', str(error)).splitlines()[0]}"
    assert found.strip() == answer.strip()


def test_a_profiler_scope_shows_in_the_profile(library):
    with torch.profiler.profile() as profile:
        library("errors").profiled(torch.ones(2))
    events = {event.name: event for event in profile.events()}
    assert "aten::clone" in [child.name for child in events["my scope"].cpu_children]


def test_a_log_prints_warnings_and_not_information(library, capfd):
    library("errors").logged(torch.ones(2, 3))
    lines = capfd.readouterr().err.splitlines()
    assert [re.sub(r"^\[(.).* (source.cpp):\d+\] ", r"\1 \2 ", line) for line in lines] == [
        "W source.cpp sizes [2, 3]",
        "E source.cpp 2 dims",
    ]


def test_requires_grad_and_the_version_are_torchs_own(library):
    ops, leaf = library("handles"), torch.ones(2, requires_grad=True)
    tensors = [leaf, leaf * 2, leaf.detach(), torch.ones(2).to_sparse().requires_grad_()]
    with torch.no_grad():
        assert [ops.tracked(each) for each in tensors] == ["1", "1", "0", "1"]
    assert [ops.tracked(each) for each in tensors] == ["1", "1", "0", "1"]
    for written in (leaf, torch.ones(1).expand(3)):
        before = written._version
        ops.written(written)
        assert written._version == before + 1
