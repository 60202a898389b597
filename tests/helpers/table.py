"""Builds a table of helpers beside their originals. It needs torch and a compiler, and no more."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import torch

FIXTURES = Path(__file__).parent / "fixtures"
SUPPORT = Path(__file__).parents[2] / "rules/migrator_rules/support"
HELPERS = {file.stem: file for file in SUPPORT.glob("*/*.h")}
TORCH = Path(torch.__file__).parent
_OUTSIDE = "// outside\n"
_TYPE_NAME = re.compile(r"(Sparse)?CPU(Byte|Char|Short|Int|Long|Half|Float|Double)Type")
_MACRO = re.compile(r"#define (STABLE_COMPAT_\w+)")


def helpers_used_by(text):
    """The helpers that the text reaches by a name or a macro, each after those that it uses."""
    homes = {
        macro: name for name, file in HELPERS.items() for macro in _MACRO.findall(file.read_text())
    }
    ordered, entered = [], set()

    def visit(code):
        macros = [homes.get(macro) for macro in re.findall(r"\bSTABLE_COMPAT_\w+", code)]
        for name in re.findall(r"\b(?:stable_compat|ours)::(\w+)", code) + macros:
            if name in HELPERS and name not in entered:
                entered.add(name)
                visit(HELPERS[name].read_text())
                ordered.append(name)

    visit(text)
    return ordered


def header_for(text):
    codes = (HELPERS[name].read_text() for name in helpers_used_by(text))
    return "".join(
        code if code.startswith(_OUTSIDE) else f"namespace stable_compat {{\n{code}}}\n"
        for code in codes
    )


def build(name, folder, compiler, libraries=()):
    """`compiler` is the command without its files. Returns the path of the library."""
    source, library = FIXTURES / name, folder / "table.so"
    (folder / "helpers.h").write_text(header_for(source.read_text()))
    includes = [word for each in (TORCH / "include", folder) for word in ("-isystem", each)]
    links = [f"-L{TORCH / 'lib'}", "-ltorch_cpu", "-lc10", *libraries]
    command = [*compiler, "-std=c++20", "-w", "-shared", *includes, source, *links, "-o", library]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-8000:]
    return library


class Row(NamedTuple):
    number: int
    helper: str  # the expression that calls it
    has_same_type: bool
    ops: object

    def answers(self, inputs):
        """For each `(x, y, n)`, the original's answer and the helper's."""
        return [tuple(map(_plain, self.ops.answer(self.number, *each))) for each in inputs]

    def faults(self, inputs):
        answers = self.answers(inputs)
        found = [] if self.has_same_type else ["the result has another type"]
        if all(old.startswith("raises") for old, _ in answers):
            found.append(f"the original throws for every input: {answers[0][0]}")
        pairs = zip(inputs, answers, strict=True)
        return (
            found
            + [
                f"{_brief(given)}: {old!r} became {new!r}"
                for given, (old, new) in pairs
                if old != new
            ][:3]
        )


def load(library, namespace):
    torch.ops.load_library(str(library))
    ops = getattr(torch.ops, namespace)
    return [Row(at, helper, ops.has_same_type(at), ops) for at, helper in enumerate(ops.rows())]


def _plain(answer):
    """An error as Python shows it, less the place of the check, which is a listed change."""
    if not answer.startswith("raises"):
        return answer
    answer = answer.partition("  (Could this error message be improved?")[0]
    answer = _TYPE_NAME.sub(lambda m: f"torch.{'sparse.' * bool(m[1])}{m[2]}Tensor", answer)
    answer = re.sub(r"(?<=: )\S+, \S+:\d+, ", "", answer, count=1)
    return re.sub(r"(?<=: ).* INTERNAL ASSERT FAILED at .*? to PyTorch\. ", "", answer).strip()


def _brief(given):
    return [(x.dtype, x.device.type, tuple(x.shape)) if torch.is_tensor(x) else x for x in given]
