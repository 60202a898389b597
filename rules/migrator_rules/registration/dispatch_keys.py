"""Kernels that name their dispatch key in the call, where the stable `impl` takes none."""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Call, CannotPort, Finding, Node, Unit, change, quote

_BLOCK = re.compile(
    r"TORCH_LIBRARY_(?:FRAGMENT_init_(\w+?)_\d+|init_(\w+)|IMPL_init_(\w+)_\w+_\d+)"
)


def split_key(arguments: list[Node]) -> tuple[str, Node]:
    """Of `key, kernel`, `torch::dispatch(key, kernel)` or `kernel`. The key may be ""."""
    inner = arguments[0].bare.call
    if inner and inner.qualified == "torch::dispatch":
        arguments = inner.args
    if len(arguments) == 1:
        return "", arguments[0]
    key = arguments[0].bare.declaration
    if key is None or key.in_project:
        raise CannotPort(
            "the dispatch key is a variable, and the stable ABI needs its name",
            "Move the kernel to a TORCH_LIBRARY_IMPL block.",
        )
    return re.sub(r"^k(?=[A-Z])", "", key.name), arguments[1]


def library_for(key: str, call: Call, name: str, unit: Unit) -> str:
    """The library that takes kernels for that key, or "" for no key."""
    if not key:
        return ""
    namespace = quote(name.partition("::")[0]) if "::" in name else _namespace(call, unit)
    return f'stable_compat::kernels_for({namespace}, "{key}")'


def _namespace(call: Call, unit: Unit) -> str:
    block = call.node.function
    found = _BLOCK.fullmatch(block.name) if block else None
    if block is None or found is None:
        raise CannotPort(
            "the kernel names a dispatch key, but its namespace cannot be told from here",
            'Name the op in full, as in "namespace::name".',
        )
    namespace = next(filter(None, found.groups()))
    path, offset = unit.tree.expanded(block.cursor.extent.start)
    run, at = unit.source(path).locate(offset)
    first, last = next(iter(run.split(at + 1)), (at, at))
    spelled = unit.source(path).text[run.tokens[first].start : run.tokens[last].end]
    # The build may give the macro another value than this parse did.
    return f"C10_STRINGIZE({spelled})" if "TORCH_EXTENSION_NAME" in spelled else quote(namespace)


def meta_caveat(key: str, call: Call) -> Iterator[Finding]:
    block = call.node.function
    if key == "Meta" or (block and re.search(r"_Meta_\d+$", block.name)):
        yield change(
            call.anchor or call,
            "a stable Meta kernel sees concrete sizes only; for dynamic shapes under "
            "torch.compile, replace it with torch.library.register_fake",
        )
