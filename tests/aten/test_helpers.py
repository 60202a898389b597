"""Each helper of support/aten has the result type and the results of what it replaces."""

import re
from pathlib import Path

import pytest
import torch

import migrator_rules
from migrator.core.workspace import Workspace
from migrator.engine.compose.support import SupportHeader
from tests import harness
from tests.parity.cases import CATALOG
from tests.parity.compare import differences, observe

pytestmark = pytest.mark.xdist_group("aten helpers")

SOURCE = (Path(__file__).parent / "fixtures/helpers.cpp").read_text()
ROWS = re.findall(r"^  [A-Z]+\((\w+),", SOURCE, re.MULTILINE)
NAMED = {*re.findall(r"compat::(\w+)", SOURCE), *re.findall(r"BLOB\(\w+, (\w+)", SOURCE)}
DTYPES = [torch.bool, torch.uint8, torch.int64, torch.half, torch.double, torch.cfloat]


@pytest.fixture(scope="module")
def header(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("header"))
    support = SupportHeader("stable_compat.h", "stable_compat")
    support.add(workspace, sorted(NAMED))
    return workspace.read(support.path)


@pytest.fixture(scope="module")
def ops(header, tmp_path_factory):
    files = {"stable_compat.h": header, "helpers.cpp": SOURCE}
    root = harness.make_project(tmp_path_factory.mktemp("helpers"), files)
    return harness.load(harness.build_legacy(root), "aten_helpers")


def faults(ops, row):
    """The kinds of difference, over every dtype that the legacy code takes."""
    found, ran = set(), 0
    for dtype, grad in [*((dtype, False) for dtype in DTYPES), (torch.double, True)]:
        x = torch.arange(1, 13).view(3, 4) % 7
        x = (x * (1 + 2j) if dtype.is_complex else x).to(dtype)
        runs = (lambda given, new=new: ops.run(row, new, *given)[0] for new in (False, True))
        old, new = (observe(run, [x, x.flip(1)], grad=grad) for run in runs)
        if old.error is None:
            ran += 1
            found.update(difference.kind for difference in differences(old, new))
            found.update(() if ops.run(row, False, x.clone(), x)[1] else ["result type"])
    assert ran, old.error
    return found - {"gradient rounding"}


@pytest.mark.parametrize("row", [row for row in ROWS if not row.startswith("planted")])
def test_a_helper_matches_what_it_replaces(ops, row):
    assert faults(ops, row) == set()


@pytest.mark.parametrize(
    ("row", "fault"),
    [("planted_type", "result type"), ("planted_dtype", "dtype"), ("planted_view", "aliasing")],
)
def test_the_table_finds_a_planted_fault(ops, row, fault):
    assert fault in faults(ops, row)


def test_every_helper_has_a_row_or_serves_one(header):
    folder = Path(migrator_rules.__file__).parent / "support/aten"
    compiled = set(re.findall(r"// helper: (\w+)", header))
    assert {file.stem for file in folder.glob("*.h")} - compiled == set()


def test_no_helper_shares_its_name_with_the_wrapper_of_an_op():
    """Both would be overloads of one function, and C++ could pick the wrong one."""
    names = {file.stem for file in Path(migrator_rules.__file__).parent.glob("support/**/*.h")}
    # These two are the ops themselves, which get no generated wrapper.
    assert names.intersection(CATALOG.names()) == {"contiguous", "item"}
