"""Small projects for the tests of how sources are read."""

from migrator.core.request import Request
from migrator.engine.pipeline import plan
from tests import harness

HEAD = "#include <ATen/ATen.h>\n#include <torch/library.h>\n"
# No rule will ever port it.
DEAD_END = "x.storage().use_count();"


def setup_py(sources=("a.cpp",), extra=""):
    return (
        "import os\nfrom setuptools import setup\n"
        "from torch.utils.cpp_extension import CppExtension\n"
        f"sources, macros = {list(sources)}, []\n{extra}\n"
        'setup(name="p", ext_modules=[CppExtension("p_C", sources, define_macros=macros)])\n'
    )


def planned(root, files, *ops, **options):
    return plan(Request(harness.make_project(root, files), ops, jobs=1, **options))


def written(outcome, path):
    return next(change.after.decode() for change in outcome.changes if change.path == path)


def of_rule(outcome, rule):
    """What the report says under that rule, less the fixes."""
    return [x for x in outcome.messages if x.rule == rule and x.level != "fix"]
