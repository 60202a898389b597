"""Finds torch's headers and the CUDA toolkit, and gives clang's flags for each language."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.release import OLDEST, Release
from migrator.cpp.parse.standin_copies import STANDINS as STANDINS
from migrator.cpp.parse.standin_copies import copied_standins

# torch's extension builder passes these to nvcc.
CUDA_DEFINES = (
    "__CUDA_NO_HALF_OPERATORS__",
    "__CUDA_NO_HALF_CONVERSIONS__",
    "__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "__CUDA_NO_HALF2_OPERATORS__",
)


@dataclass(frozen=True)
class Toolchain:
    torch: Path  # the package's folder
    version: str
    cuda: Path | None  # None: stand-in headers are parsed instead
    _standins: dict[str, Path] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def release(self) -> Release:
        return Release.parse(self.version)

    @property
    def include(self) -> Path:
        return self.torch / "include"

    def standins(self, language: str) -> Path:
        if language not in self._standins:
            self._standins[language] = copied_standins(language)
        return self._standins[language]

    def arguments(self, language: str) -> tuple[str, ...]:
        """The flags that a precompiled header and the files that use it must share."""
        flags = ["-x", language, "-std=c++20", "-w", "-ferror-limit=0", "-fno-spell-checking"]
        standins = self.standins(language)
        folders = [self.include, self.include / "torch/csrc/api/include"]
        folders.append(Path(sysconfig.get_path("include")))
        if language == "objective-c++":
            flags += ["-fblocks", "-fobjc-runtime=macosx-14.0"]
            folders.append(standins / "objc")
        else:
            flags.append("-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE")
            folders += self._toolkit_folders or [standins / "cuda"]
        if language == "cuda":
            flags += ["--cuda-host-only", "-nocudalib"]
            flags.append(f"--cuda-path={self.cuda}" if self.cuda else "-nocudainc")
        flags += [word for folder in folders for word in ("-isystem", str(folder))]
        return (*flags, *platform_flags(), "-idirafter", str(standins / "fallback"))

    @cached_property
    def _toolkit_folders(self) -> list[Path]:
        if not self.cuda:
            return []
        wheels = sorted(self.torch.parent.glob("nvidia/*/include"))
        return [self.cuda / "include", self.cuda / "include/cccl", *wheels]


def find_toolchain() -> Toolchain:
    torch = find_torch()
    try:
        found = re.search(r"__version__\W+=\W*([\w.+]+)", (torch / "version.py").read_text())
    except OSError:
        found = None
    if not found or not (torch / "include/ATen").is_dir():
        raise MigrateError(f"{torch} does not hold torch's headers; reinstall torch")
    toolchain = Toolchain(torch, found[1], find_cuda())
    if toolchain.release < OLDEST:
        raise MigrateError(
            f"torch {toolchain.version} is too old: the stable ABI needs {OLDEST} or later; "
            "run `pip install --upgrade torch`"
        )
    return toolchain


def find_torch() -> Path:
    if folder := os.environ.get("MIGRATE_TORCH"):
        return Path(folder).resolve()
    spec = importlib.util.find_spec("torch")
    if not spec or not spec.origin:
        raise MigrateError(
            "torch is not installed, and its headers are needed; run `pip install torch`, "
            "or set MIGRATE_TORCH to the folder of a torch package"
        )
    return Path(spec.origin).resolve().parent


def find_cuda() -> Path | None:
    if named := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        homes = [Path(named)]
    else:
        nvcc = shutil.which("nvcc")
        homes = [Path(nvcc).resolve().parents[1], Path("/usr/local/cuda")] if nvcc else []
    return next((home for home in homes if (home / "include/crt/host_defines.h").is_file()), None)


def platform_flags() -> list[str]:
    if sys.platform != "darwin":
        return []
    from clang.cindex import Config

    flags = ["-nostdinc++", "-isystem", str(Config.libcxx_dir)]
    if shutil.which("xcrun"):
        asked = subprocess.run(["xcrun", "--show-sdk-path"], capture_output=True, text=True)
        flags += ["-isysroot", asked.stdout.strip()]
    return flags
