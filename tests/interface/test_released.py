"""What a program or a rule pack could use in the last release still works."""

import importlib
import json
from pathlib import Path

import pytest

from tests import harness
from tests.engine.sources import op
from tests.interface.describe import describe

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())
PACK = Path(__file__).with_name("fixtures")


@pytest.fixture(scope="module")
def current():
    return describe()


def test_every_module_still_imports():
    for name in RELEASED["modules"]:
        assert importlib.import_module(name)
    assert importlib.import_module("migrator.outcome") is importlib.import_module(
        "migrator.core.outcome"
    )
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("migrator.match.absent")


def accepts(now, released):
    """Whether every call that fitted the released parameters fits these."""
    names = [each.rstrip("?") for each in now]
    positional = [each.rstrip("?") for each in released if not each.startswith("*")]
    return (
        names[: len(positional)] == positional
        and all(each in now or f"{each}?" in now for each in released)
        and all(each.endswith("?") or each in released for each in now)
    )


def test_every_name_takes_its_released_arguments(current):
    names = current["names"]
    assert sorted(set(RELEASED["names"]) - set(names)) == []
    assert [name for name, old in RELEASED["names"].items() if not accepts(names[name], old)] == []


@pytest.mark.parametrize("now", [["b", "a?"], ["a", "b"], ["a"], ["a", "b?", "c"], ["a", "*b?"]])
def test_a_changed_signature_is_noticed(now):
    assert accepts(["a", "b?", "c?"], ["a", "b?"])
    assert not accepts(now, ["a", "b?"])


def test_flags_config_keys_rule_names_and_json_fields_stay(current):
    for command, flags in RELEASED["flags"].items():
        assert set(flags) - set(current["flags"][command]) == set(), command
    for part in ("config", "rules", "json"):
        assert set(RELEASED[part]) - set(current[part]) == set(), part


def test_a_rule_pack_of_the_last_release_loads_and_works(tmp_path):
    import torch

    source = op("a", "if (x.dim() == 1) return x.new_full({1}, at::get_num_interop_threads());")
    files = {"a.cpp": source.replace("(lib,", "(old_pack,"), "notes.py": "USES = []\n"}
    harness.make_project(tmp_path, files)
    done = harness.migrate(
        "all", "-C", tmp_path, "--format", "json", env=harness.with_python_path(PACK)
    )
    assert done.returncode == 0, done.stdout
    assert "interop-threads" in {each["rule"] for each in json.loads(done.stdout)["findings"]}
    assert (tmp_path / "notes.py").read_text() == 'USES = ["a.cpp"]\n# after the includes\n'
    ops = harness.load(harness.build_stable(tmp_path), "old_pack")
    assert ops.a(torch.ones(2)).item() == 3
