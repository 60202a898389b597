import json
import re
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest

from migrator.core.errors import MigrateError
from migrator.core.outcome import ModuleForm
from migrator.core.release import Release
from migrator.output.report import evidence, render
from tests.report.samples import MARKUP, OUTCOME, VERIFICATION, WITH_MARKUP

HERE = Path(__file__).parent


def port(outcome, format, written=True):
    return render(outcome, format, view="port", written=written)


def test_the_summary_says_what_was_done_and_what_is_left():
    text = port(OUTCOME, "text")
    assert "Ported\n  fx::blur (cuda)\n" in text
    assert "added   helpers.h" in text
    assert "calls (1), types (1)" in text
    assert "2.11 for cpu, cuda: the default" in text
    assert "at noise.cpp:7\n    to do: pass a seed from Python" in text
    assert re.search(r"Held back together.*\n  - fx::grain, fx::noise", text)
    assert text.endswith("2 files written; 2 findings left for a person.\n")


def test_a_repeated_change_stands_once_with_its_places():
    text = port(OUTCOME, "text")
    assert text.count("raises RuntimeError") == 1
    assert "at blur.cpp:5, blur.cpp:6" in text


def test_a_dry_run_does_not_claim_to_have_written():
    text = port(OUTCOME, "text", written=False)
    assert text.startswith("Would port")
    assert "written" not in text


def test_a_run_with_nothing_to_do_says_so():
    empty = replace(OUTCOME, changes=(), messages=(), ops=(), floors=())
    assert port(empty, "text") == "Nothing to do.\n"


def test_a_scan_ranks_blockers_by_the_ops_that_they_hold_up():
    text = render(OUTCOME, "text", view="scan", written=False)
    assert [line.split() for line in text.splitlines()[:3]] == [
        ["op", "cpu", "cuda"],
        ["fx::blur", "ported", "automatic"],
        ["fx::fold", "blocked", "-"],
    ]
    assert text.index("holds up 2 ops") < text.index("holds up 1 op:")
    assert text.endswith("4 ops: 0 ported, 1 automatic, 3 blocked.\n")


def test_a_scan_counts_classes_apart_from_ops():
    ops = tuple(replace(status, is_class=status.op == "fx::blur") for status in OUTCOME.ops)
    text = render(replace(OUTCOME, ops=ops), "text", view="scan", written=False)
    assert text.endswith("3 ops and 1 class: 0 ported, 1 automatic, 3 blocked.\n")


def test_modules_that_fare_alike_share_one_line():
    forms = {"a": "ops", "b": "pybind", "c": "ops"}
    modules = tuple(ModuleForm(name, form, "why", Release(2, 14)) for name, form in forms.items())
    text = port(replace(OUTCOME, modules=modules), "text")
    assert "- Each of a, c becomes ops: why." in text
    assert "- b stays a pybind11 module: why." in text


def test_source_text_cannot_drive_the_terminal():
    text = port(WITH_MARKUP, "text")
    assert "\x1b" not in text
    assert r"\x1b[2J" in text


def keys(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys, value.values()))
    return set().union(*map(keys, value)) if isinstance(value, list) else set()


@pytest.mark.parametrize("text", [port(OUTCOME, "json"), evidence.render(VERIFICATION, "json")])
def test_json_has_a_version_and_every_field_is_documented(text):
    document = json.loads(text)
    manual = (HERE.parents[1] / "docs/reports.md").read_text()
    assert document["version"] == 1
    assert {key for key in keys(document) if f"`{key}`" not in manual} == set()


def test_json_keeps_source_text_exactly():
    assert json.loads(port(WITH_MARKUP, "json"))["findings"][0]["text"] == MARKUP


@pytest.mark.parametrize("outcome", [OUTCOME, WITH_MARKUP])
def test_sarif_validates(outcome):
    log = json.loads(port(outcome, "sarif"))
    jsonschema.validate(log, json.loads((HERE / "data/sarif-schema-2.1.0.json").read_text()))
    (run,) = log["runs"]
    assert run["columnKind"] == "unicodeCodePoints"
    assert len(run["results"]) == len(outcome.messages)
    assert {r["ruleId"] for r in run["results"]} == {
        r["id"] for r in run["tool"]["driver"]["rules"]
    }


def test_sarif_escapes_paths_placeholders_and_links():
    result = json.loads(port(WITH_MARKUP, "sarif"))["runs"][0]["results"][0]
    uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri == "a%20b%2C%C3%A9%3A%3Ci%3E%7C.cpp"
    assert r"\[a\](b) @team #12 {{0}}" in result["message"]["text"]


def test_annotations_are_placed_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = port(replace(OUTCOME, root=tmp_path / "ext"), "github").splitlines()
    assert lines[-1] == (
        "::error file=ext/noise.cpp,line=7,endLine=7,col=3,title=migrate%3A rng"
        "::reads the RNG state%0Apass a seed from Python"
    )


def test_source_text_cannot_start_another_annotation():
    lines = port(WITH_MARKUP, "github").splitlines()
    assert len(lines) == len(WITH_MARKUP.messages)
    assert "file=a b%2Cé%3A<i>|.cpp," in lines[0]
    assert "5%25" in lines[0]


def test_a_check_annotates_the_files_that_would_change():
    assert "file=helpers.h" in port(OUTCOME, "github", written=False)
    assert "file=helpers.h" not in port(OUTCOME, "github", written=True)


def test_an_unknown_format_names_the_known_ones():
    with pytest.raises(MigrateError, match="text, json, github, sarif"):
        port(OUTCOME, "xml")


def test_a_verification_in_which_nothing_ran_is_not_called_a_pass():
    idle = replace(VERIFICATION, ops=VERIFICATION.ops[1:2])
    assert "No behaviour was verified" in evidence.render(idle, "text")


def test_a_slower_call_is_flagged_and_does_not_fail():
    slow = replace(VERIFICATION.ops[0], after_us=8.0, is_slower=True)
    verification = replace(VERIFICATION, ops=(slow,), problems=())
    assert not verification.failed
    assert "is 2.0 times slower: 8.0 us a call" in evidence.render(verification, "text")
    assert "::warning " in evidence.render(verification, "github")
