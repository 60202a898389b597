"""Every file or folder in tests/fixtures/rules is a test of the rule that it is named after.

    RULE[.anything].cpp|.cu|.mm   one source; a folder RULE[.anything] is a project with config
    // fires    the rule must report on this line
    // stays    it must not
    // blocks   it must block on this line, and the project must be left as it was

A fixture that does not block must port, compile without ATen, and be left alone by a second run.
Its changes must equal its reviewed snapshot; `pytest --renew-snapshots` writes those anew.
One fixture of each rule holds the "Before" of its docstring, and must come out as the "After".
"""

import difflib
import posixpath
import re
from argparse import Namespace
from pathlib import Path

import pytest

from migrator.cli.options import request_from
from migrator.engine.registry import load_rules
from tests import examples, harness

FIXTURES = sorted((Path(__file__).parent / "fixtures/rules").iterdir())


_SET_BY_HARNESS = ("root", "ops", "jobs")
SNAPSHOTS = Path(__file__).parent / "fixtures/snapshots"
RULES = {name: rule for name, rule in load_rules().items() if rule.handlers}


def rule_of(fixture):
    return fixture.name.partition(".")[0]


def files_of(fixture):
    if fixture.is_dir():
        return harness.snapshot(fixture)
    return {f"source{fixture.suffix}": fixture.read_bytes()}


def fixture_with_example(rule):
    before = examples.example_of(rule).before
    own = (fixture for fixture in FIXTURES if rule_of(fixture) == rule.name)
    return next((x for x in own if not examples.missing(before, files_of(x))), None)


def options_of(root):
    """What the project's [tool.migrate] asks for, as fields of a `Request`."""
    request = request_from(Namespace(directory=root, flags=()))
    return {key: value for key, value in request._asdict().items() if key not in _SET_BY_HARNESS}


def describe_port(outcome, own):
    """What the rule says in words, and the changed lines. Helpers have tests of their own."""
    said = [f"# {x.path}:{x.line}: {x.level}: {x.text}\n" for x in own if x.level != "fix"]
    for change in outcome.changes:
        old, new = ((x or b"").decode().splitlines(True) for x in (change.before, change.after))
        if not posixpath.basename(change.path).startswith("stable_"):
            said += difflib.unified_diff(old, new, change.path, change.path, n=0)
    return "".join(line for line in said if not line.startswith(("@@", "+++")))


def marked(root, word):
    return {
        (path, number)
        for path, content in harness.snapshot(root).items()
        for number, line in enumerate(content.decode().splitlines(), 1)
        if re.search(rf"(//|/\*|#) {word}\b", line)
    }


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_fixture(fixture, tmp_path, request):
    rule = rule_of(fixture)
    harness.make_project(tmp_path, files_of(fixture))
    fires, stays, blocks = (marked(tmp_path, word) for word in ("fires", "stays", "blocks"))
    assert fires or blocks, "mark the lines on which the rule must report"
    before = harness.snapshot(tmp_path)

    outcome = (harness.port if blocks else harness.port_cleanly)(tmp_path, **options_of(tmp_path))

    own = [message for message in outcome.messages if message.rule == rule]
    snapshot, seen = SNAPSHOTS / f"{fixture.name}.diff", describe_port(outcome, own)
    if request.config.getoption("--renew-snapshots"):
        snapshot.write_text(seen)
    assert seen == snapshot.read_text(), "if the new output is right, pass --renew-snapshots"
    if blocks:
        assert {(each.path, each.line) for each in own if each.blocks} == blocks
        assert harness.snapshot(tmp_path) == before
    else:
        assert fires <= {(m.path, line) for m in own for line in range(m.line, m.end_line + 1)}
        harness.compile_stable(tmp_path)
    assert not stays & {(each.path, each.line) for each in own}
    if rule in RULES and fixture == fixture_with_example(RULES[rule]):
        check_example(examples.example_of(RULES[rule]), harness.snapshot(tmp_path), bool(blocks))


def check_example(example, ported, is_blocked):
    assert is_blocked == example.is_manual
    if example.after and not is_blocked:
        assert examples.missing(example.after, ported) == []
    elif not is_blocked:
        assert examples.missing(example.before, ported) == example.before


@pytest.mark.parametrize("name", RULES)
def test_a_fixture_holds_the_example(name):
    assert examples.example_of(RULES[name]).before
    assert fixture_with_example(RULES[name]), "no fixture has each line of the docstring's Before"


def test_every_snapshot_has_its_fixture():
    assert {file.stem for file in SNAPSHOTS.iterdir()} == {fixture.name for fixture in FIXTURES}
