"""Tells from its words whether code that no parse has typed may involve torch."""

from __future__ import annotations

import os
import re
from functools import cache, cached_property

from migrator.cpp.lex.tokens import bare_code
from migrator.cpp.typed.node import FUNCTIONS
from migrator.cpp.typed.unit import Unit

_SPELLED = re.compile(
    r"\b(at|c10|torch|py|pybind11|caffe2)\s*::|Tensor|\b(AT|TORCH|C10|PYBIND11|THC)_\w+\s*\("
    r"|\.\s*(def|impl|attr)\s*\("
    r"|\[\w+\s+\w+[:\]]|\b(MTL|MPS|mtl_)\w|PipelineState|@autoreleasepool"
)
_TORCH = r"(?:::)?(?:at|c10|torch)\b"
_OPENS_TORCH = re.compile(rf"\bnamespace\s+{_TORCH}")
_IMPORTED = re.compile(rf"\busing\s+{_TORCH}[\w:]*::(\w+)\s*;|\bnamespace\s+(\w+)\s*=\s*{_TORCH}")
_DECLARED_TENSOR = re.compile(r"\bTensor\b[\s&*>]*(?:const\b[\s&*]*)?(\w+)")
_BARE_TYPE_OR_CONSTANT = re.compile(
    r"\b(k[A-Z]\w*|Half|BFloat16|Scalar\w*|Device\w*|\w*ArrayRef)\b"
)
_TORCH_TYPE = re.compile(r"\b(at|torch|pybind11|caffe2)::|\bc10::(?!Half|BFloat16|complex|Float)")
_DECLARATIONS = FUNCTIONS | {
    *("VAR_DECL", "PARM_DECL", "FIELD_DECL"),
    *("TYPEDEF_DECL", "TYPE_ALIAS_DECL"),
}
# ATen has ops of these names, but a call is far more often the standard library's.
_COMMON_METHODS = frozenset({"size", "data", "empty", "resize", "fill", "min", "max", "values"})


class TorchWords:
    """The unit must have been walked."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit

    def spelled_in(self, text: str) -> bool:
        """Whether it names something of torch's, directly or through a macro of the project."""
        code = bare_code(text)
        if _SPELLED.search(code) or not self._torch_names.isdisjoint(re.findall(r"\w+", code)):
            return True
        return self._opens_torch and bool(_BARE_TYPE_OR_CONSTANT.search(code))

    def may_be_used_in(self, text: str) -> bool:
        """Also true if it names a variable or a function with a torch type, or calls an op."""
        code = bare_code(text)
        if not code.strip():
            return False
        words = set(re.findall(r"\w+", code))
        return self.spelled_in(text) or self._calls_op(code) or bool(words & self._typed_names)

    @cached_property
    def tensors(self) -> set[str]:
        """The names of the tensor variables, in every branch."""
        declared = (name for code in self._code for name in _DECLARED_TENSOR.findall(code))
        return self._unit.coverage.tensors | set(declared)

    def _calls_op(self, code: str) -> bool:
        before = r"(?:\.|->|(?<![\w:]))" if self._opens_torch else r"(?:\.|->)"
        called = re.findall(rf"{before}\s*(\w+?)_?\s*[(<]", code)
        return not _op_names(str(self._unit.torch_include)).isdisjoint(called)

    @cached_property
    def _code(self) -> list[str]:
        return [bare_code(self._unit.tree.texts[path]) for path in self._unit.files]

    @cached_property
    def _opens_torch(self) -> bool:
        return any(map(_OPENS_TORCH.search, self._code))

    @cached_property
    def _torch_names(self) -> set[str]:
        """The project's own names for torch's: using-declarations, aliases and macros."""
        imported = (pair for code in self._code for pair in _IMPORTED.findall(code))
        names = {declaration or alias for declaration, alias in imported}
        names.update(name for name, body in self._macros if _SPELLED.search(body))
        return self._with_macros_over(names)

    @cached_property
    def _typed_names(self) -> set[str]:
        declarations = (node for node in self._unit.walk() if node.kind in _DECLARATIONS)
        typed = ((node, node.type.name) for node in declarations)
        names = {x.name for x, kind in typed if _TORCH_TYPE.search(kind) or "(lambda" in kind}
        names.update(name for name, body in self._macros if self._calls_op(body))
        return self._with_macros_over((names | self.tensors) - {""})

    @cached_property
    def _macros(self) -> list[tuple[str, str]]:
        """Each macro's name, and its body less its parameters."""
        macros = (macro for path in self._unit.files for macro in self._unit.source(path).macros)
        return [
            (x.macro, " ".join(t.text for t in x.run.tokens if t.text not in x.params))
            for x in macros
        ]

    def _with_macros_over(self, names: set[str]) -> set[str]:
        while found := {x for x, body in self._macros if names.intersection(body.split())} - names:
            names |= found
        return names


@cache
def _op_names(torch_include: str) -> frozenset[str]:
    headers = os.listdir(os.path.join(torch_include, "ATen", "ops"))
    queries = {"data_ptr", "numel", "dim", "sizes", "strides", "scalar_type", "options", "device"}
    return frozenset({name.removesuffix(".h") for name in headers} | queries) - _COMMON_METHODS
