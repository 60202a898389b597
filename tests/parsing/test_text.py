"""What is told from a file's tokens alone."""

import pytest

from migrator.cpp.lex.conditions import compiled_code, is_ruled_out
from migrator.cpp.lex.outline import declarations
from migrator.cpp.lex.source import lex, lex_directives
from migrator.cpp.parse.dialect import translate


@pytest.mark.parametrize(
    ("condition", "is_out"),
    [
        ("#ifdef OFF", True),
        ("#if defined OFF || ON > 1", True),
        ("#if !(ON && defined(ON))", True),
        ("#if UNKNOWN && OFF", True),
        ("#if UNKNOWN || OFF", False),
        ("#if F(1, (2)) && ON * 100 + 1 < 0x10", True),
        ("#if OFF ? 0 : 1", False),
        ("#if ON\n#elif UNKNOWN", True),
        ("#if UNKNOWN\n#else", False),
    ],
)
def test_a_condition_is_decided_by_the_known_macros_alone(condition, is_out):
    branch = lex(f"{condition}\n#endif\n").branches[-1]
    assert is_ruled_out(branch, {"ON": 1, "OFF": None}) == is_out


def test_dead_branches_are_blanked_in_place():
    text = "#if 0\na\n#elif TORCH_VERSION_MAJOR < 2\nb\n#elif TORCH_VERSION_MINOR > 20\nc\n#endif\n"
    code = compiled_code(text)
    assert (len(code), [word for word in code.split() if word in "abc"]) == (len(text), ["c"])


@pytest.mark.parametrize(
    "text",
    [
        '#ifndef G\n#define G\n/* x\n#if A */ int a;\n#if B // c\n#include "b.h"\n#endif\n#endif\n',
        '#ifndef G\n#define G\n#endif\nauto s = R"(\n#include <metal>\n)";\n',
        "int a;\n  # define F(x) \\\n  x\n#include <c>",
    ],
)
def test_directives_are_the_same_when_read_alone(text):
    def listed(source):
        return [(x.name, x.start, x.end, x.depth, x.header, x.macro) for x in source.directives]

    assert listed(lex_directives(text)) == listed(lex(text))


@pytest.mark.parametrize(
    ("before", "code"),
    [
        ("", "int a;\n#include <b>\n"),
        ("// a\n#define F(x) \\\n  x /* b\n c */ + 1\n/* d */ #pragma once\n  ", "int a;"),
        ("#if A\n", '"a literal",\n#endif\n'),
        ("#include <a> // b\n\n", ""),
    ],
)
def test_code_starts_after_comments_and_directives(before, code):
    assert lex(before + code).code_start == lex_directives(before + code).code_start == len(before)


def test_declarations_are_split_and_named():
    source = lex(
        'namespace a::b { extern "C" { int v[] = {1}; }\n'
        "template <class T, int N = (1 > 0)> __launch_bounds__(1) std::pair<T, T> f(T) {}\n"
        "template <class T> struct S : B<T> { S() : x{1}, y{2} {} int x, y; };\n"
        "template <> struct S<int> {};\n"
        "template <class T> bool operator<(T, T) { return true; } }"
    )
    found = declarations(source)
    assert [(x.is_template, x.name, len(x.members)) for x in found] == [
        (False, "", 0),
        (True, "f", 0),
        (True, "S", 2),
        (False, "", 0),
        (True, "", 0),
    ]


def test_libclang_sees_a_text_of_the_same_length():
    text = '#if A && \\\n B\nk << <1, 2>> >("__clang__", __clang__);\n#endif\noperator<< <T>(a);\n'
    shown = translate({"f": text}, ["-U__clang__"], {"A&&B": True})[0]["f"]
    assert len(shown) == len(text)
    expected = '#if 1 k <<< 1, 2>>> ("__clang__", __clanG__); #endif operator<< <T>(a);'
    assert shown.split() == expected.split()
