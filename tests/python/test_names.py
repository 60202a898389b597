"""Ops are found in Python by what its names mean, not by how they are spelled."""

import pytest

from migrator.api import Workspace
from migrator.api.python import op_uses
from tests import harness

SHARED = """
    import torch

    NAMESPACE = "demo"
    ops = torch.ops.demo
    twice = ops.twice.default

    def qualified(name):
        return NAMESPACE + "::" + name
"""
CALL = [("demo::twice", "call", "f")]
CASES = {
    "plain": ("import torch\ndef f(x):\n    return torch.ops.demo.twice(x)", CALL),
    "renamed": ("import torch.nn\nfrom torch import ops as o\ndef f(x): o.demo.twice(x)", CALL),
    "dotted_import": ("import torch.library\ndef f(x): torch.ops.demo.twice(x)", CALL),
    "imported": ("from .shared import twice as g\ndef f(x):\n    return g(x)", CALL),
    "module": ("from pkg import shared\ndef f(x):\n    return shared.ops.twice(x)", CALL),
    "whole": ("import pkg.shared\ndef f(x):\n    return pkg.shared.twice(x)", CALL),
    "star": ("from .shared import *\ndef f(x):\n    return twice(x)", CALL),
    "getattr": ("import torch\ndef f(x):\n    getattr(torch.ops.demo, 'twice')(x)", CALL),
    "shadowed": ("from .shared import twice\ndef f(twice):\n    return twice(1)", []),
    "in_a_comment": ("import torch\n# torch.ops.demo.twice(x)\n", []),
    "broken": ("import torch\nprint torch.ops.demo.twice(x)\n", []),
    "handed_on": ("from .shared import twice\ng = wrap(twice)", [("demo::twice", "value", "")]),
    "computed": (
        "import torch\nfrom .shared import NAMESPACE\n"
        "torch.library.register_autograd(f'{NAMESPACE}::twice', lambda ctx, g: g)",
        [("demo::twice", "autograd", "")],
    ),
    "helper": (
        "from torch.library import register_fake as r\nfrom .shared import qualified\n"
        "@r(qualified('twice'))\ndef fake(x):\n    return x",
        [("demo::twice", "fake", "fake")],
    ),
    "library": (
        "import torch\nlib = torch.library.Library('demo', 'IMPL')\ndef k(x):\n    return x\n"
        "for name in ('a', 'b'):\n    lib.impl(name, k, 'AutocastCPU')",
        [("demo::a", "autocast", "k"), ("demo::b", "autocast", "k")],
    ),
    "proxy": (
        "import torch\n_space = getattr(torch.ops, globals().get('name', 'demo'))\nclass P:\n"
        "    def __getattr__(self, name):\n        return getattr(_space, name)\n"
        "_ops = P()\ndef f(x):\n    return _ops.twice(x)",
        CALL,
    ),
    "circular": (
        "import torch\ndef g(a, b):\n    return a + b\ndef f(n):\n"
        + "    n = g(n, n + 'x')\n" * 30
        + "    return torch.ops.demo.twice(n)",
        CALL,
    ),
    "wrapped": (
        "from elsewhere import register_meta\n@register_meta('twice')\ndef m(x):\n    return x",
        [("::twice", "fake", "m")],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_uses(tmp_path, case):
    text, expected = CASES[case]
    files = {"pkg/__init__.py": "", "pkg/shared.py": SHARED, "pkg/use.py": text + "\n"}
    workspace = Workspace(harness.make_project(tmp_path, files))
    uses = op_uses(workspace, "pkg/use.py")
    assert [(use.op, use.role, use.function) for use in uses] == expected
