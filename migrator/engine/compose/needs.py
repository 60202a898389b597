"""Tells from code which headers it needs. The packs' `includes.toml` tables hold the knowledge."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any

from migrator.cpp.lex.conditions import compiled_code
from migrator.cpp.lex.tokens import bare_code
from migrator.engine.registry import pack_files

# After a header's name, it says that some platform may lack the header.
IF_PRESENT = "?"
TENSOR_H = "torch/csrc/stable/tensor.h"
# What it includes in every release, for `Tensor` itself and for its dtypes.
UNDER_TENSOR_H = {
    "torch/csrc/inductor/aoti_torch/c/shim.h",
    *(f"torch/csrc/stable/{x}.h" for x in ("accelerator", "c/shim", "version")),
    "torch/csrc/stable/stableivalue_conversions.h",
    *(f"torch/headeronly/core/{x}.h" for x in ("DeviceType", "Layout", "MemoryFormat")),
    "torch/headeronly/core/ScalarType.h",
    "torch/headeronly/macros/Macros.h",
    *(f"torch/headeronly/util/{x}.h" for x in ("BFloat16", "Half", "complex")),
    *(f"torch/headeronly/util/{x}.h" for x in ("Exception", "HeaderOnlyArrayRef", "shim_utils")),
    *("algorithm", "cmath", "cstring", "optional", "vector"),
}
# Under nvcc it brings these too, so code that only nvcc compiles can do without them.
_HALF_HEADERS = {"cuda_fp16.h", "cuda_bf16.h"}
_FOR_NVCC_ONLY = re.compile(r"^#if defined\(__CUDA_ARCH__\).*?^#endif", re.S | re.M)


@cache
def _rows() -> dict[str, dict[str, Any]]:
    tables = (tomllib.loads(file.read_text("utf-8")) for file in pack_files("**/includes.toml"))
    return {header: row for table in tables for header, row in table.items()}


@cache
def _pattern(header: str) -> re.Pattern[str]:
    return re.compile(rf"\n(?:{_rows()[header]['names']})(?:(?<=\()|(?!\w))")


@lru_cache(maxsize=1024)
def _named_headers(text: str) -> frozenset[str]:
    names = set(re.findall(r"\b\w+(?:::\w+)*\(?", compiled_code(text)))
    listing = "".join(f"\n{name}" for name in names)
    return frozenset(header for header in _rows() if _pattern(header).search(listing))


def needed_headers(text: str, language: str, *, complete: bool = False) -> set[str]:
    """`complete` also lists the standard headers that torch's own are sure to include."""
    found = _named_headers(text)
    has_torch = any(header.startswith("torch/csrc/stable/") for header in found)
    return {
        header
        for header in found
        if not (_rows()[header].get("implied") and has_torch and not complete)
        and not (_rows()[header].get("nvcc") and language == "cuda")
    }


def without_implied(headers: set[str]) -> set[str]:
    """Less those that tensor.h is sure to bring, if it is among them."""
    return headers - UNDER_TENSOR_H if TENSOR_H in headers else headers


def needed_beyond_tensor_h(text: str) -> set[str]:
    """What a header that includes tensor.h needs besides, whichever compiler reads it."""
    needed = {header for header in _named_headers(text) if not _rows()[header].get("implied")}
    spared = _HALF_HEADERS - _named_headers(_FOR_NVCC_ONLY.sub("", text))
    return needed - UNDER_TENSOR_H - spared


def has_known_header(name: str) -> bool:
    """Whether a table has a row for the name, which ends in `(` if it is called."""
    return bool(_named_headers(name))


def opens_std(text: str) -> bool:
    return "std" in text and bool(re.search(r"\busing\s+namespace\s+std\b", bare_code(text)))


def bare_std_headers(text: str) -> set[str]:
    """What code under `using namespace std` needs for the names that it leaves unqualified."""
    used = re.findall(r"(?<![\w.>:])(\w+)(?=\s*(?:[<(]|::)|\s+\w)", bare_code(text))
    listing = " ".join(f"std::{name}(" for name in set(used))
    return {header for header in _named_headers(listing) if not _rows()[header].get("implied")}


def is_device_header(header: str) -> bool:
    return bool(_rows().get(header, {}).get("device"))


def is_kernel_header(header: str) -> bool:
    """Whether only a GPU's compiler can read it."""
    return header.startswith("torch/headeronly/cuda/")


def include_lines(
    headers: Collection[str], *, guard_device: bool = False, guard_kernels: bool = False
) -> str:
    """Libraries first, then the standard library."""
    guarded = {name for name in headers if guard_device and is_device_header(name)}
    lines = []
    for name in sorted(headers, key=lambda name: (name in guarded, "." not in name, name)):
        plain = name.removesuffix(IF_PRESENT)
        line = f"#include <{plain}>\n"
        if name in guarded:
            lines.append(f"#if defined(USE_CUDA) && __has_include(<{name}>)\n{line}#endif\n")
        elif guard_kernels and is_kernel_header(name):
            lines.append(f"#if defined(__CUDACC__) || defined(__HIPCC__)\n{line}#endif\n")
        elif name == plain:
            lines.append(line)
        elif plain not in headers:
            lines.append(f"#if __has_include(<{plain}>)\n{line}#endif\n")
    return "".join(lines)
