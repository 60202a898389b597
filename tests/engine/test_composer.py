import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrator.api import Edit, Span, fix, manual, remove, replace
from migrator.core.span import EXPRESSION
from migrator.engine.compose.composer import compose


def span(text, part):
    return Span("f", text.index(part), text.index(part) + len(part))


def composed(text, *findings):
    named = [dataclasses.replace(f, rule=f.rule or f"r{i}") for i, f in enumerate(findings)]
    result = compose(named, lambda _: text)
    return result.texts.get("f", text), [f.rule for f in result.live if f.level == "manual"]


# An expression is a number, or (operator, left, right). The legacy text spells each as a call.
trees = st.recursive(
    st.integers(1, 9), lambda inner: st.tuples(st.sampled_from("+-*"), inner, inner), max_leaves=12
)
NAMES = {"+": "add", "-": "sub", "*": "mul"}
FUNCTIONS = {"add": int.__add__, "sub": int.__sub__, "mul": int.__mul__}


def spell(tree, start, edits):
    if isinstance(tree, int):
        return str(tree)
    head = f"{NAMES[tree[0]]}("
    left = spell(tree[1], start + len(head), edits)
    middle = start + len(head) + len(left) + 2
    right = spell(tree[2], middle, edits)
    holes = [
        Span("f", start + len(head), middle - 2).hole(EXPRESSION),
        Span("f", middle, middle + len(right)).hole(EXPRESSION),
    ]
    whole = Span("f", start, middle + len(right) + 1)
    edits.append(Edit(whole, f" {tree[0]} ".join(holes), expression=True))
    return f"{head}{left}, {right})"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(trees, st.randoms(use_true_random=False), st.sampled_from(["", "-", "7 - ", "3 * "]))
def test_any_subset_of_nested_edits_in_any_order_keeps_the_value(tree, random, prefix):
    edits = []
    text = prefix + spell(tree, len(prefix), edits) + " * 2"
    chosen = random.sample(edits, random.randint(0, len(edits)))
    result, blockers = composed(text, *map(fix, chosen + chosen[:2]))
    assert not blockers
    assert eval(result, dict(FUNCTIONS)) == eval(text, dict(FUNCTIONS))
    assert sum(map(result.count, FUNCTIONS)) == len(edits) - len(chosen)


def test_parentheses_are_added_only_where_needed():
    text = "f(add(1, 2), add(3, 4) * 5)"
    edits = []
    spell(("+", 1, 2), 2, edits), spell(("+", 3, 4), 13, edits)
    assert composed(text, *map(fix, edits))[0] == "f(1 + 2, (3 + 4) * 5)"


def test_comments_survive_a_rewrite():
    text = "  y = x // the input\n      .f(/*dim=*/0);\n"
    call = span(text, "x // the input\n      .f(/*dim=*/0)")
    new = f"g({span(text, 'x')}, {span(text, '0')})"
    assert composed(text, fix(replace(call, new)))[0] == "  y = // the input\n  g(x, /*dim=*/0);\n"


def test_new_lines_are_continued_in_a_macro():
    text = "#define M \\\n  a();\n"
    assert composed(text, fix(replace(span(text, "a();"), "b();\nc();")))[0] == (
        "#define M \\\n  b(); \\\n  c();\n"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{\n  a;\n\n  gone;\n\n  b;\n}\n", "{\n  a;\n\n  b;\n}\n"),
        ("{\n  gone;\n\n  b;\n}\n", "{\n  b;\n}\n"),
        ("{\n  a;\n\n  gone;\n}\n", "{\n  a;\n}\n"),
        ("a; gone; b;\n", "a; b;\n"),
    ],
)
def test_a_removal_leaves_no_stray_space(text, expected):
    assert composed(text, fix(remove(span(text, "gone;"))))[0] == expected


@pytest.mark.parametrize("second", ["b + c", "a + b"])
def test_a_real_overlap_blocks(second):
    text = "a + b + c"
    edits = replace(span(text, "a + b"), "x"), replace(span(text, second), "y")
    assert composed(text, *map(fix, edits))[1] == ["overlap"]


def test_a_blocker_goes_with_the_text_that_held_it():
    text = "outer(kept, dropped)"
    rewrite = fix(replace(span(text, text), f"new({span(text, 'kept')})"))
    blockers = (manual(span(text, part), "why", "advice") for part in ("kept", "dropped"))
    assert composed(text, rewrite, *blockers) == ("new(kept)", ["r1"])
