"""How the engine runs project rules: phases, overlap, facts, and preparation."""

import re
from dataclasses import dataclass

import pytest

from migrator.api import (
    CannotPort,
    Fact,
    Operation,
    Phase,
    Request,
    Rewrite,
    Span,
    fix,
    manual,
    on_project,
    on_text,
)
from migrator.engine import registry
from migrator.engine.pipeline import plan
from migrator.output.commit import commit_ports
from tests import harness
from tests.engine.sources import BLOCKER, changed, op, states

NOTES = "one\ntwo\nthree\nfour\n"
LIFTABLE = "x.grad();"


@pytest.fixture
def add_rule(monkeypatch):
    """Adds a rule for one test."""

    def add(name, *functions):
        handlers = (registry.Handler(name, each.triggers[0], each) for each in functions)
        rule = registry.Rule(name, "test", "", tuple(handlers))
        monkeypatch.setitem(registry.load_rules(), name, rule)

    return add


def replacing(old, new, order=Phase.PYTHON):
    @on_project(order)
    def rule(port):
        yield Rewrite("notes.txt", port.workspace.read("notes.txt").replace(old, new))

    return rule


def port_notes(root):
    outcome = harness.port(harness.make_project(root, {"a.cpp": op("a"), "notes.txt": NOTES}))
    return outcome, (root / "notes.txt").read_text()


def test_rewrites_of_one_phase_are_merged_and_the_next_phase_sees_them(tmp_path, add_rule):
    add_rule("first", replacing("one", "1"))
    add_rule("second", replacing("three", "3"), replacing("1", "unseen"))
    add_rule("later", replacing("3", "III", Phase.BUILD))
    assert port_notes(tmp_path)[1] == "1\ntwo\nIII\nfour\n"


def test_rewrites_of_the_same_line_block_the_port(tmp_path, add_rule):
    add_rule("first", replacing("two", "2"))
    add_rule("second", replacing("two", "II"))
    outcome, _ = port_notes(tmp_path)
    assert not outcome.changes
    assert [(each.rule, each.text) for each in outcome.blockers] == [
        ("overlap", "`two` needs two different edits (first and second)")
    ]


@dataclass(frozen=True)
class Setting(Operation):
    name: str
    value: str

    @property
    def subject(self):
        return f"the setting {self.name}"

    def apply(self, workspace):
        if not self.value:
            raise CannotPort(f"{self.name} has no value", "Give it one.")
        workspace.write("notes.txt", f"{workspace.read('notes.txt')}{self.name}={self.value}\n")


def setting(*arguments):
    return on_project(Phase.BUILD)(lambda port: [Setting(*arguments)])


def test_equal_operations_run_once(tmp_path, add_rule):
    add_rule("first", setting("a", "1"), setting("b", "2"))
    add_rule("second", setting("a", "1"))
    assert port_notes(tmp_path)[1] == f"{NOTES}a=1\nb=2\n"


@pytest.mark.parametrize(
    ("other", "why"), [(("a", "2"), "the setting a needs two"), (("b", ""), "b has no value")]
)
def test_an_operation_that_disagrees_or_fails_blocks_the_port(tmp_path, add_rule, other, why):
    add_rule("first", setting("a", "1"), setting(*other))
    outcome, notes = port_notes(tmp_path)
    assert (why in outcome.blockers[0].text, notes, outcome.changes) == (True, NOTES, ())


def test_the_built_in_rules_name_their_phase():
    handlers = registry.handlers(registry.load_rules(), "project")
    assert [each.rule for each in handlers if not isinstance(each.trigger.order, Phase)] == []


@on_text()
def find_liftable(unit):
    for found in re.finditer(re.escape(LIFTABLE), unit.source(unit.path).text):
        yield Fact(Span(unit.path, *found.span()), Span(unit.path, *found.span()))


@on_project(Phase.PREPARE)
def lift(port):
    for place in port.facts(Span):
        text = port.workspace.read(place.path)
        if "// unliftable" in text:
            yield manual(place, "it cannot be lifted", "Move it by hand.")
            continue
        yield Rewrite(place.path, text.replace(f"  {LIFTABLE}\n", ""))
        yield Rewrite(f"{place.path}.py", "# lifted\n")
        yield fix(at=place)


def test_prepared_code_is_read_again_and_ported(tmp_path, add_rule):
    add_rule("lift-grad", find_liftable, lift)
    harness.make_project(tmp_path, {"a.cpp": op("a", LIFTABLE), "b.cpp": op("b", LIFTABLE)})
    outcome = harness.port_cleanly(tmp_path, "a")
    assert changed(outcome) == {"a.cpp", "a.cpp.py"}
    assert [each.line for each in outcome.messages if each.rule == "lift-grad"] == [5]
    assert [each.line for each in outcome.messages if each.rule == "op-kernel"] == [14]
    assert harness.unstable_symbols(harness.compile_object(tmp_path / "a.cpp")) == []


def test_an_op_that_stays_blocked_is_not_prepared(tmp_path, add_rule):
    add_rule("lift-grad", find_liftable, lift)
    files = {"a.cpp": op("a", LIFTABLE), "b.cpp": op("b", f"{LIFTABLE}\n  {BLOCKER}")}
    files["c.cpp"] = op("c", f"{LIFTABLE} // unliftable")
    outcome = plan(Request(harness.make_project(tmp_path, files), jobs=1))
    assert changed(outcome) == {"a.cpp", "a.cpp.py"}
    assert states(outcome) == {"a": "automatic", "b": "blocked", "c": "blocked"}
    assert {each.line for each in outcome.blockers if each.path == "b.cpp"} == {6}
    assert "it cannot be lifted" in {each.text for each in outcome.blockers}


def test_the_preparation_is_a_commit_of_its_own(tmp_path, add_rule):
    add_rule("lift-grad", find_liftable, lift)
    harness.make_project(tmp_path, {"a.cpp": op("a", LIFTABLE)})

    def git(*arguments):
        return harness.run(["git", "-C", tmp_path, *arguments])

    git("init", "-q")
    git("config", "user.name", "Test")
    git("config", "user.email", "test@example.com")
    git("add", ".")
    git("commit", "-qm", "Start")
    commit_ports(Request(tmp_path, ("a",), jobs=1), print)
    subjects = git("log", "--format=%s").splitlines()
    assert subjects == ["Port a (cpu) to the stable ABI", "Prepare a for the stable ABI", "Start"]
    assert git("show", "HEAD^:a.cpp") == op("a", LIFTABLE).replace(f"  {LIFTABLE}\n", "")
    assert git("status", "--porcelain") == ""
