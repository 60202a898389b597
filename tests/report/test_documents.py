from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from migrator.core.errors import MigrateError
from migrator.core.outcome import FileChange
from migrator.output.report import escape, hunks, write_report
from tests.report.samples import OUTCOME, VERIFICATION, WITH_MARKUP

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return {value for name, value in self.attributes if name == attribute}


@pytest.fixture
def report(tmp_path):
    def write(name, outcome, verification=None):
        write_report(outcome, tmp_path / name, verification)
        return (tmp_path / name).read_text(encoding="utf-8")

    return write


def test_the_description_covers_the_port(report):
    text = report("pr.md", OUTCOME)
    assert text.startswith("# Port blur to the LibTorch stable ABI\n")
    assert "| `fx::blur` | already ported | ported |" in text
    assert "- **2.11** for cpu, cuda: the default" in text
    assert "## Changes in behaviour\n\n- raises RuntimeError (`blur.cpp:5`, `blur.cpp:6`)" in text
    assert "- [ ] reads the RNG state (`noise.cpp:7`)" in text
    assert "Not verified yet" in text


def test_once_verified_it_has_the_audit_and_the_replay(report):
    text = report("pr.md", OUTCOME, VERIFICATION)
    assert "| before | `fx/_C.so` | legacy | 41 |" in text
    assert "| after | `fx/_C.so` | stable | 0 | 2.10.0 |" in text
    assert "| `fx::blur` | cpu | same | 30 | 4.0 us | 4.2 us |" in text
    assert "| `fx::blur` | cuda | not exercised |" in text
    assert "Not verified yet" not in text


def test_source_text_stays_text_in_markdown(report):
    page = Page(MARKDOWN.render(report("pr.md", WITH_MARKUP, VERIFICATION)))
    assert not {"script", "a", "i"} & set(page.tags)
    assert page.text.count("</td><script>x()</script> | **b** [a](b) @team #12") == 6


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text("ab1 \n\\`*_[]()<>|&;~#@!-+.", max_size=16))
def test_no_prose_becomes_markup(text):
    page = Page(MARKDOWN.render(f"- {escape.markdown(text)}"))
    assert [tag for tag in page.tags if tag != "code"] == ["ul", "li"]
    visible = str.maketrans("", "", " \n`")
    assert page.text.translate(visible) == text.translate(visible)


def test_source_text_stays_text_in_html(report):
    page = Page(report("page.html", WITH_MARKUP, VERIFICATION))
    assert not {"script", "i"} & set(page.tags)
    assert "<script>x()</script>" in page.text
    assert "café" in page.text


def test_the_page_is_self_contained_and_every_link_lands(report):
    source = report("page.html", OUTCOME, VERIFICATION)
    page = Page(source)
    assert not page.values("src")
    assert "url(" not in source
    assert "#rule-types" in page.values("href")
    assert page.values("href") <= {f"#{name}" for name in page.values("id")}


def test_each_hunk_names_its_own_rule():
    fixes = OUTCOME.messages[:2]
    edited, added = (
        hunks.file_diff(change, fixes * (change.before is not None)) for change in OUTCOME.changes
    )
    assert [hunk.rules for hunk in edited.hunks] == [(hunks.INCLUDES,), ("types",), ("calls",)]
    assert [hunk.rules for hunk in added.hunks] == [(hunks.NEW_FILE,)]


def test_only_the_words_that_changed_are_marked():
    change = FileChange("a.cpp", b"f(first, second);\n", b"g(first,\n  second);\n")
    (hunk,) = hunks.file_diff(change, []).hunks
    marked = [text for row in hunk.rows for text, mark in row.new.pieces if mark]
    assert marked == ["g"]


def test_a_report_needs_a_known_suffix(tmp_path):
    with pytest.raises(MigrateError, match=r"FILE\.md or FILE\.html"):
        write_report(OUTCOME, tmp_path / "report.pdf")


def test_an_unwritable_report_is_a_clear_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(MigrateError, match="cannot write the report"):
        write_report(OUTCOME, tmp_path / "file/pr.md")
