"""Chooses the precompiled header for a file."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import replace

from migrator.core.release import Release
from migrator.cpp.parse.pch import Precompiled
from migrator.cpp.parse.toolchain import STANDINS, Toolchain

# Python's headers change which overload of `exp` or `abs` a call means, so only the files that
# include them get a precompiled header that does.
_WITH_PYTHON = frozenset({"torch/extension.h", "torch/python.h"})
_FRONTEND = frozenset({"torch/torch.h", "torch/all.h", "torch/script.h"})
_COMMON = ("ATen/ATen.h", "torch/library.h", "torch/types.h", "ATen/Parallel.h")
# Code in torch's own style includes each op by itself, and needs about half of ATen's headers.
_NARROW = ("ATen/core/Tensor.h", "ATen/Context.h", "ATen/Dispatch.h", "torch/library.h")
_FITS_NARROW = re.compile(
    r"c10/.*|torch/library\.h|ATen/(ops/\w+|core/Tensor(Base)?|Context|Dispatch(_v2)?|Parallel"
    r"|OpMathType|AccumulateType|TensorUtils|ceil_div)\.h"
    r"|ATen/(cuda/Atomic|native/cuda/KernelUtils)\.cuh"
)
_THRUST = ("thrust/", "cub/", "cuda/")
_CUDA = ("ATen/cuda/CUDAContext.h", "c10/cuda/CUDAGuard.h")
# torch has dropped `AT_DISPATCH_*(x.type(), ...)`, which much code that needs porting still has.
_OLD_DISPATCH = (
    "namespace detail { at::ScalarType scalar_type(const at::DeprecatedTypeProperties&); }\n"
)
# The <stddef.h> of GCC and of MSVC declares this, and that of clang does not.
_GCC_NAMES = "typedef decltype(nullptr) nullptr_t;\n"
_PYBIND = "pybind11/pybind11.h"
_STABLE = (_PYBIND, *(f"torch/csrc/stable/{name}.h" for name in ("library", "ops", "tensor")))


def legacy_header(
    toolchain: Toolchain, language: str, headers: Collection[str], macros: str
) -> Precompiled:
    """`macros` are the `#define` lines that must be seen before torch's headers."""
    names = [*_COMMON]
    if _WITH_PYTHON.intersection(headers):
        names.insert(0, "torch/extension.h")
    elif _FRONTEND.intersection(headers):
        names += ["torch/all.h", "torch/script.h"]
    prelude = _includes([*names, *(_CUDA if language == "cuda" else ())])
    prelude += _OLD_DISPATCH
    if language == "objective-c++":
        prelude += (STANDINS / "objc/prelude.h").read_text()
        if "ATen/native/mps/OperationUtils.h" in headers:
            prelude += (STANDINS / "objc/operation_utils.h").read_text()
    return _header(toolchain, language, prelude, macros, bodies=False)


def fits_narrow_header(name: str, *, is_legacy: bool) -> bool:
    """Whether the header does without the whole of ATen, and without Thrust."""
    return bool(_FITS_NARROW.fullmatch(name)) if is_legacy else not name.startswith(_THRUST)


def narrow_header(toolchain: Toolchain, language: str, macros: str) -> Precompiled:
    prelude = _includes([*_NARROW, *(_CUDA[1:] if language == "cuda" else ())]) + _OLD_DISPATCH
    header = _header(toolchain, language, prelude, macros, bodies=False)
    folder = header.standins / "narrow"
    return replace(header, arguments=("-isystem", str(folder), *header.arguments))


def lacks_only_stable_includes(header: Precompiled, other: Precompiled) -> bool:
    """Whether a file that has `other` can have `header`, and read the rest for itself."""
    ours, theirs = (set(side.prelude.splitlines()) for side in (header, other))
    is_part = header.arguments == other.arguments and ours < theirs
    return is_part and all("<torch/csrc/stable/" in line for line in theirs - ours)


def stable_header(
    toolchain: Toolchain,
    language: str,
    headers: Collection[str],
    macros: str,
    target: Release,
) -> Precompiled:
    """Holds nothing that the file does not include itself, which would hide a missing include."""
    switch = "USE_MPS" if language == "objective-c++" else "USE_CUDA"
    prelude = f"#define TORCH_TARGET_VERSION {target.pin}\n#define {switch}\n"
    prelude += _includes([name for name in _STABLE if name in headers]) + f"#undef {switch}\n"
    return _header(toolchain, language, prelude, macros, bodies=True)


def _header(
    toolchain: Toolchain, language: str, prelude: str, macros: str, *, bodies: bool
) -> Precompiled:
    standins = toolchain.standins(language)
    prelude += _GCC_NAMES
    if language == "cuda":
        prelude = macros + _includes([str(standins / "nvcc.h")]) + prelude
    stamp = f"{toolchain.version} {os.stat(toolchain.include / 'ATen/ATen.h').st_mtime_ns}"
    arguments, include = toolchain.arguments(language), str(toolchain.include)
    return Precompiled(prelude, arguments, bodies, include, stamp, standins)


def _includes(names: list[str]) -> str:
    return "".join(f"#include <{name}>\n" for name in names)
