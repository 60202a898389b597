"""A file's form comes off for editing and goes back on."""

import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrator.core import textform
from migrator.core.errors import MigrateError

PIECES = [b"a", b"b;", b"\n", b"\r\n", b"\r", b"\t", b"\xe9", "注".encode(), b"\x0c", b"\x85"]
FILES = st.builds(
    lambda mark, pieces: mark + b"".join(pieces),
    st.sampled_from([b"", codecs.BOM_UTF8]),
    st.lists(st.sampled_from(PIECES)),
)
quick = settings(derandomize=True, deadline=None, max_examples=300, database=None)


@quick
@given(FILES)
def test_unedited_text_gives_the_same_bytes(raw):
    assert textform.restore(textform.clean(raw, "f"), raw) == raw


@quick
@given(FILES, st.text("xa\n"), st.integers(0, 20), st.integers(0, 5))
def test_edited_text_reads_back_as_it_was_written(raw, new, start, length):
    text = textform.clean(raw, "f")
    edited = text[:start] + new + text[start + length :]
    assert textform.clean(textform.restore(edited, raw), "f") == edited


def test_lines_keep_their_own_ends_in_a_mixed_file():
    assert textform.restore("a\nB\nB2\nc\nd", b"a\nb\r\nc\nd") == b"a\nB\r\nB2\r\nc\nd"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-32-le"])
def test_an_encoding_that_no_compiler_reads_is_named(encoding):
    with pytest.raises(MigrateError, match=f"op.cpp is saved as {encoding[:6].upper()}"):
        textform.clean("int x;\n".encode(encoding), "op.cpp")


def test_a_file_over_the_limit_is_refused(tmp_path):
    with (tmp_path / "big.h").open("wb") as stream:
        stream.truncate(textform.MAX_FILE_BYTES + 1)
    with pytest.raises(MigrateError, match="over the limit of 16 MiB"):
        textform.load(tmp_path / "big.h", "big.h")
