"""Edits to Python take the layout of their surroundings and leave the rest byte for byte."""

import ast

import pytest

from migrator.core.errors import MigrateError
from migrator.core.workspace import Workspace
from migrator.python.editing import PythonFile, items_of


@pytest.fixture
def edited(tmp_path):
    def edited(before, kind, edit):
        (tmp_path / "a.py").write_bytes(before if isinstance(before, bytes) else before.encode())
        workspace = Workspace(tmp_path)
        file = PythonFile(workspace, "a.py")
        edit(file, next(node for node in ast.walk(file.tree) if isinstance(node, kind)))
        file.save()
        after = workspace.changes()[0].after
        return after if isinstance(before, bytes) else after.decode()

    return edited


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        (ast.Call, "f()", "f(x, y)"),
        (ast.Call, "if a: b\nelif c: f(d)\n", "if a: b\nelif c: f(d, x, y)\n"),
        (ast.Call, "f(a for a in b)", "f((a for a in b), x, y)"),
        (ast.Call, "f(\n    a, b\n)\n", "f(\n    a, b, x, y\n)\n"),
        (ast.Call, "f(\n\ta,  # one\n)\n", "f(\n\ta,  # one\n\tx,\n\ty,\n)\n"),
        (ast.Call, "f(a,\n  b)\n", "f(a,\n  b,\n  x,\n  y)\n"),
        (
            ast.List,
            "if a:\n  [\n    'é'  # one\n  ]",
            "if a:\n  [\n    'é',  # one\n    x,\n    y\n  ]",
        ),
        (ast.Set, "é = 'é'; s = {a}  # set\n", "é = 'é'; s = {a, x, y}  # set\n"),
        (ast.Tuple, "(a,) = b\n", "(a, x, y,) = b\n"),
        (ast.Tuple, "a, b = c\n", "a, b, x, y = c\n"),
        (ast.FunctionDef, "@d\ndef f(a, *, k): ...\n", "@d\ndef f(a, x, y, *, k): ...\n"),
    ],
)
def test_items_are_added_in_order(edited, kind, before, after):
    assert edited(before, kind, lambda file, node: [file.add(node, x) for x in "xy"]) == after


@pytest.mark.parametrize(
    ("index", "after"), [(0, "[\n  b,  # two\n]\n"), (1, "[\n  a,  # one\n]\n")]
)
def test_a_dropped_item_takes_only_its_own_comment(edited, index, after):
    before = "[\n  a,  # one\n  b,  # two\n]\n"
    assert edited(before, ast.List, lambda f, node: f.drop(node, items_of(node)[index])) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"def f():\r\n\treturn 1", b"def f():\r\n\tif c:\r\n\t\tg()\r\n\treturn 1"),
        (b"def f(): a; return 1\n", b"def f():\n    a\n    if c:\n        g()\n    return 1\n"),
        (
            b"# coding: shift_jis\ndef f():\n  # \x95\x5c\n  return '\x83\x5c'\n",
            b"# coding: shift_jis\ndef f():\n  # \x95\x5c\n  if c:\n    g()\n  return '\x83\x5c'\n",
        ),
        (
            b"\xef\xbb\xbf\x0c\ndef f():\n  return 1  # caf\xe9\x85\n",
            b"\xef\xbb\xbf\x0c\ndef f():\n  if c:\n    g()\n  return 1  # caf\xe9\x85\n",
        ),
    ],
)
def test_a_statement_is_inserted_in_the_form_of_the_file(edited, before, after):
    assert (
        edited(before, ast.Return, lambda f, node: f.insert_before(node, "if c:\n    g()")) == after
    )


def test_a_line_that_would_be_too_long_is_spread(edited):
    name = "a" * 80
    after = edited(f"x = [f({name})]\n", ast.Call, lambda file, node: file.add(node, "b=1"))
    assert after == f"x = [\n    f(\n        {name},\n        b=1,\n    ),\n]\n"


def test_an_import_goes_after_the_docstring_and_the_future(edited):
    head = '"""Doc."""\nfrom __future__ import annotations\n\n'
    after = edited(head + "import torch as t\n", ast.Import, lambda f, _: f.require_import("torch"))
    assert after == head + "import torch\nimport torch as t\n"


def test_a_file_that_does_not_parse_is_named(edited):
    with pytest.raises(MigrateError, match=r"a\.py does not parse"):
        edited("print 'old'", ast.Call, print)
