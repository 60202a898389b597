"""Opens the stable form of each library block, and unwraps the selective-build macros.

Before:

    TORCH_LIBRARY_FRAGMENT(fixture, m) {
      m.def(TORCH_SELECTIVE_SCHEMA("fixture::pad(Tensor x, SymInt n) -> Tensor"));
    }

After:

    STABLE_TORCH_LIBRARY_FRAGMENT(fixture, m) {
      m.def("fixture::pad(Tensor x, SymInt n) -> Tensor");
    }
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from migrator.api import (
    Call,
    Finding,
    Macro,
    Name,
    Node,
    Span,
    Unit,
    declarations_at,
    fix,
    manual,
    on_call,
    on_macro,
    on_name,
    on_unit,
    replace,
)

_BLOCK_FUNCTION = re.compile(r"(TORCH_LIBRARY(?:_FRAGMENT|_IMPL)?)_init_")
LIBRARY = "torch::stable::detail::StableLibrary"


@on_macro("TORCH_LIBRARY", "TORCH_LIBRARY_FRAGMENT", "TORCH_LIBRARY_IMPL")
def library(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.called:
        yield fix(replace(macro.anchor, f"STABLE_{macro.name}"))


@on_unit()
def wrapped_library(unit: Unit) -> Iterator[Finding]:
    """A block that a macro of someone else's opens, which the port cannot edit, is spelled out."""
    for function in (node for root in unit.roots for node in _declarations(root)):
        opened = _BLOCK_FUNCTION.match(function.name)
        path, offset = unit.tree.expanded(function.cursor.extent.start)
        if not opened or not function.cursor.is_definition() or path not in unit.files:
            continue
        run, index = unit.source(path).locate(offset)
        home, name = unit.tree.macro_home(path, offset), run.text(index)
        if home in unit.files or name == opened[1] or unit.tree.is_legacy(home):
            continue
        (macro,) = unit.macros_in(Span(path, offset, offset + len(name)), name)
        if _passes_arguments_on(macro, function):
            # A build tool that generates the macro's header may offer a stable form itself.
            preference = -1 if os.path.isabs(home) else 1
            yield fix(replace(macro.anchor, f"STABLE_{opened[1]}"), preference=preference)


def _passes_arguments_on(macro: Macro, function: Node) -> bool:
    """The block's function has the namespace and key in its name, and takes the handle."""
    *names, handle = [argument.text for argument in macro.args] or [""]
    has_key = "_IMPL_" in function.name.partition("init")[0]
    patterns = (r"\w+" if name == "TORCH_EXTENSION_NAME" else re.escape(name) for name in names)
    is_named = re.search(rf"_init_{'_'.join(patterns)}(_\d+)?$", function.name)
    return bool(is_named) and len(names) == 1 + has_key and function.params[0].name == handle


def _declarations(node: Node) -> Iterator[Node]:
    if node.kind == "NAMESPACE":
        yield from (inner for child in node.children for inner in _declarations(child))
    elif node.kind == "FUNCTION_DECL":
        yield node


@on_macro("TORCH_SELECTIVE_NAME", "TORCH_SELECTIVE_SCHEMA")
def selective(macro: Macro, unit: Unit) -> Iterator[Finding]:
    """Only the macro needed a kernel's name to repeat the namespace of its block."""
    if len(macro.args) != 1:
        return
    text = f"{macro.args[0]}"
    if named := re.fullmatch(r'"(\w+)::([\w.]+)"', macro.args[0].text):
        source = unit.source(macro.span.path)
        around = declarations_at(source, macro.span.start)[:1]
        opening = "".join(source.text[block.start : block.body] for block in around)
        if re.match(rf"TORCH_LIBRARY_IMPL\s*\(\s*{named[1]}\s*,", opening):
            text = f'"{named[2]}"'
    yield fix(replace(macro, text))


@on_name("Library")
def library_type(name: Name, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(name, LIBRARY))


@on_call("torch::Library::fallback")
def fallback(call: Call, unit: Unit) -> Iterator[Finding]:
    why = "the stable ABI has no form of a fallback for every op"
    yield manual(call.anchor or call, why, "Register it with torch.library.Library.fallback.")
