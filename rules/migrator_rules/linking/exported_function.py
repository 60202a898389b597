"""Reports a function that the library exports to other C++ code, if its signature changes.

Code outside the project that calls it must be ported and built again. A function counts as exported
if it has a visibility attribute, a macro such as `LIB_API` or `LIB_EXPORT`, or C linkage.

Before:

    DEMO_API at::Tensor scale(const at::Tensor& x);

After:

    DEMO_API torch::stable::Tensor scale(const torch::stable::Tensor& x);
"""

import re
from collections.abc import Iterator

from migrator.api import Finding, Node, Unit, change, is_retyped, on_node

_EXPORT_MARK = re.compile(r'\b([A-Z][A-Z0-9_]*_(API|EXPORTS?)|dllexport)\b|"default"|\bextern "C"')
_TEXT = (
    "the library exports a C++ function whose signature changes; outside code that calls it must "
    "pass the stable types and be built again"
)


@on_node("FUNCTION_DECL", "CXX_METHOD", "CONSTRUCTOR")
def exported_function(function: Node, unit: Unit) -> Iterator[Finding]:
    is_class_member = function.kind != "FUNCTION_DECL"
    marked = [function, function.owner] if is_class_member and function.owner else [function]
    if any(_has_export_mark(declaration, unit) for declaration in marked) or _has_c_linkage(
        function
    ):
        if function.cursor.linkage.name == "EXTERNAL" and is_retyped(function):
            yield change(function, _TEXT)


def _has_export_mark(declaration: Node, unit: Unit) -> bool:
    """Read the text before the name: a macro such as `LIB_API` may be empty on this platform."""
    name = declaration.anchor
    if name is None:
        return False
    run, at = unit.source(name.path).locate(name.start)
    first = at
    while first > 0 and run.text(first - 1) not in (";", "{", "}"):
        first -= 1
    return bool(_EXPORT_MARK.search(" ".join(token.text for token in run.tokens[first:at])))


def _has_c_linkage(function: Node) -> bool:
    is_in_block = function.parent is not None and function.parent.kind == "LINKAGE_SPEC"
    return is_in_block and not function.cursor.mangled_name.lstrip("_").startswith("Z")
