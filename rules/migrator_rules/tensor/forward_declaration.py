"""Replaces a forward declaration of one of torch's classes by the stable header.

torch's stable classes live in a namespace with hidden visibility, which a declaration of the
project's own would contradict. The header that declares them is small.

Before:

    namespace at { class Tensor; }
    at::Tensor scale(const at::Tensor& x);

After:

    #include <torch/csrc/stable/tensor.h>
    torch::stable::Tensor scale(const torch::stable::Tensor& x);
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Finding, Span, Unit, fix, on_text, remove
from migrator_rules.tensor.rename import renames

# In tokens with one space between them.
_DECLARATION = re.compile(
    r"(?:class|struct|enum class) (\w+)(?: : \w+)? ;"
    r"|using (?::: )?(?:at|c10) :: (\w+) ;"
    r"|using (\w+) = (?::: )?(?:at|c10) :: \3 ;"
)


@on_text()
def forward_declaration(unit: Unit) -> Iterator[Finding]:
    for path in unit.files:
        source = unit.source(path)
        run = source.code
        for index, token in enumerate(run.tokens):
            if token.text != "namespace" or run.text(index + 1) not in ("at", "c10", "torch"):
                continue
            close = run.partner.get(index + 2, index)
            body = " ".join(word.text for word in run.tokens[index + 3 : close])
            names = ["".join(found) for found in _DECLARATION.findall(body)]
            if names and not _DECLARATION.sub("", body).strip() and set(names) <= set(renames()):
                end = run.tokens[close + (run.text(close + 1) == ";")].end
                closing = re.match(
                    r"[ \t]*//[ \t]*namespace.*", source.text[end : source.line_end(end)]
                )
                whole = Span(path, token.start, end + (closing.end() if closing else 0))
                yield fix(remove(whole))
