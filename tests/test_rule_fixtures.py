"""Every file or folder in tests/fixtures/rules is a test of the rule that it is named after.

    RULE[.anything].cpp|.cu|.mm   one source; a folder RULE[.anything] is a whole project
    // fires    the rule must report on this line
    // stays    it must not
    // blocks   it must block on this line, and the project must be left as it was

A fixture that does not block must port, compile without ATen, and be left alone by a second run.
"""

import re
import shutil
from pathlib import Path

import pytest

from migrator.engine.registry import load_rules
from tests import harness

FIXTURES = sorted((Path(__file__).parent / "fixtures/rules").iterdir())


def marked(root, word):
    return {
        (path, number)
        for path, content in harness.snapshot(root).items()
        for number, line in enumerate(content.decode().splitlines(), 1)
        if re.search(rf"(//|/\*|#) {word}\b", line)
    }


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_fixture(fixture, tmp_path):
    rule = fixture.name.partition(".")[0]
    if fixture.is_dir():
        shutil.copytree(fixture, tmp_path, dirs_exist_ok=True)
    else:
        shutil.copy(fixture, tmp_path / f"source{fixture.suffix}")
    fires, stays, blocks = (marked(tmp_path, word) for word in ("fires", "stays", "blocks"))
    assert fires or blocks, "mark the lines on which the rule must report"
    before = harness.snapshot(tmp_path)

    outcome = harness.port(tmp_path) if blocks else harness.port_cleanly(tmp_path)

    own = [message for message in outcome.messages if message.rule == rule]
    if blocks:
        assert {(each.path, each.line) for each in own if each.blocks} == blocks
        assert harness.snapshot(tmp_path) == before
    else:
        assert fires <= {(m.path, line) for m in own for line in range(m.line, m.end_line + 1)}
        harness.compile_stable(tmp_path)
    assert not stays & {(each.path, each.line) for each in own}


def test_every_rule_has_a_fixture_and_an_example():
    rules = [rule for rule in load_rules().values() if rule.handlers]
    tested = {fixture.name.partition(".")[0] for fixture in FIXTURES}
    assert [rule.name for rule in rules if rule.name not in tested] == []
    assert [rule.name for rule in rules if not re.search("Before:.*After", rule.doc, re.S)] == []
