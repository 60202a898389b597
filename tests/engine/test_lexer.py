import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrator.cpp.lex.run import Run
from migrator.cpp.lex.source import Source
from migrator.cpp.lex.tokens import (
    bare_code,
    code_tokens,
    quote,
    string_value,
    tokenize,
    without_comments,
)
from migrator.cpp.parse.branches import flags_for
from migrator.cpp.typed.lexical import qualified_names
from migrator.model.registrations import read_registrations

PIECES = [
    *"(){}[]<>,;.#\\\"'\n \t*/-=?:",
    *('R"x(', ')x"', "//", "/*", "*/", "<<<", ">>>", "::", "->", "1'0", "\xe9", "\0"),
    *("#if A", "#else", "#endif", "#define M(a) ", "at", "using", "namespace", "x", "m.def"),
    *("TORCH_LIBRARY", "RegisterOperators", "PYBIND11_MODULE"),
]
soup = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
seeded = settings(derandomize=True, max_examples=600, deadline=None, database=None)


@seeded
@given(soup)
def test_tokens_cover_any_text_in_order(text):
    position = 0
    for token in tokenize(text):
        assert not text[position : token.start].replace("\\", "").strip()
        assert text[token.start : token.end] == token.text != ""
        position = token.end
    assert not text[position:].replace("\\", "").strip()
    assert len(without_comments(text)) == len(bare_code(text)) == len(text)


@seeded
@given(soup)
def test_every_reader_ends_on_any_text_and_stays_inside_it(text):
    source = Source(text)
    assert all(name.span.end <= len(text) for name in qualified_names("f", source, {}))
    assert all(each.end <= len(text) for each in read_registrations("f.cpp", text))
    for run in source.runs:
        for index in range(len(run)):
            assert run.postfix_start(index) <= index <= run.skip(index) < len(run)
            assert run.operand_start(index, 5) <= index <= run.operand_end(index, 5) + 1
    for branch in source.branches:
        assert all(flag[:2] in ("-D", "-U") for flag in flags_for(source, branch.start) or ())


@seeded
@given(st.text(st.sampled_from('ab"\\\n\t?/*%\xe9'), max_size=20))
def test_quoted_text_is_one_string_with_the_same_value(value):
    (token,) = code_tokens(quote(value))
    assert string_value(token.text) == value


@pytest.mark.parametrize(
    ("text", "receiver"),
    [
        ("y = std::get<1>(a.sort(0))", "std::get<1>(a.sort(0))"),
        ("(int) a->b[2]", "a->b[2]"),
        ("return (a + b)", "(a + b)"),
        ("if (c) (a + b)", "(a + b)"),
        ("n < ::ns::T<U<V>>::make()", "::ns::T<U<V>>::make()"),
        ("a > x.template f<T, 2>()", "x.template f<T, 2>()"),
    ],
)
def test_the_start_of_a_receiver(text, receiver):
    run = Run(code_tokens(text))
    assert text[run.tokens[run.postfix_start(len(run) - 1)].start :] == receiver


@pytest.mark.parametrize(
    ("condition", "flags"),
    [
        ("#ifdef A\n@", ("-UA", "-DA=1")),
        ("#ifdef A\n#else\n@", ("-UA",)),
        ("#if defined(A) && !defined B\n@", ("-UA", "-DA=1", "-UB")),
        ("#if A\n#elif (B || C) && V >= 12\n@", ("-UA", "-UB", "-DB=1", "-UV", "-DV=12")),
        ("#if V > 3\n#else\n@", ("-UV", "-DV=3")),
        ("#if 0\n@", None),
    ],
)
def test_the_flags_that_reach_a_branch(condition, flags):
    assert flags_for(Source(f"{condition}\n#endif\n"), condition.index("@")) == flags


def test_a_comment_or_a_string_registers_nothing():
    text = """
    // TORCH_LIBRARY(a, m) { m.def("old(Tensor x) -> Tensor"); }
    const char* doc = R"(TORCH_LIBRARY(b, m) { m.def("quoted() -> ()"); })";
    TORCH_LIBRARY_IMPL(c, CUDA, m) { /* m.impl("gone", f); */ m.impl("kept.out", f); }
    """
    assert [(r.op, r.backend) for r in read_registrations("f.cu", text)] == [("c::kept", "cuda")]
