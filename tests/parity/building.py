"""Ports the cases with the real tool, builds them, and loads them."""

import functools
import hashlib
import shutil
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from migrator.core.outcome import Level
from migrator.core.release import DEFAULT_FLOOR
from tests import harness
from tests.parity.cases import Case

READER = Path(__file__).parent / "fixtures/reader.h"
HEAD = '#include <torch/library.h>\n#include "reader.h"\n'
TAIL = """
Tensors run(
    int64_t which, Tensors t, std::vector<int64_t> i, std::vector<double> f, std::string s) {{
  Tensors (*const cases[])(Reader&) = {{{functions}}};
  Reader in{{t, i, f, s}};
  return cases[which](in);
}}
TORCH_LIBRARY({namespace}, m) {{
  m.def("run(int which, Tensor[] t, int[] i, float[] f, str s) -> Tensor[]");
}}
TORCH_LIBRARY_IMPL({namespace}, CompositeImplicitAutograd, m) {{
  m.impl("run", TORCH_FN(run));
}}
"""


class Built(NamedTuple):
    case: Case
    ported: object  # takes what `case.pack` returns
    changes: list  # the differences that the report lists at this call


def build(cases, folder):
    """One source for all of `cases`. A port that was built before is not compiled again."""
    functions = [f"case_{number}" for number in range(len(cases))]
    body = "\n".join(case.source(name) for case, name in zip(cases, functions, strict=True))
    namespace = f"parity_{_digest(body + str(folder))}"
    source = HEAD + body + TAIL.format(functions=", ".join(functions), namespace=namespace)
    root = folder / namespace
    shutil.rmtree(root, ignore_errors=True)
    harness.make_project(root, {"cases.cpp": source, READER.name: READER.read_text()})
    outcome = harness.port(root)
    lines = source.splitlines()
    assert not outcome.blockers, "\n".join(
        f"{blocker.path}:{blocker.line}: {blocker.text}\n  {lines[blocker.line - 1][-150:]}"
        for blocker in outcome.blockers
    )
    library = folder / f"{_digest(repr(sorted(harness.snapshot(root).items())))}.so"
    if not library.exists():
        harness.build_stable(root, f"-DTORCH_TARGET_VERSION={DEFAULT_FLOOR.pin}").rename(library)
    run = harness.load(library, namespace).run.default
    changes = defaultdict(list)
    for message in outcome.messages:
        if message.level is Level.CHANGE and message.path == "cases.cpp":
            changes[message.line - HEAD.count("\n") - 1].append(message.text)
    return [Built(case, functools.partial(run, n), changes[n]) for n, case in enumerate(cases)]


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:12]
