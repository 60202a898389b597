"""Precompiled headers, built once and kept in the cache."""

from __future__ import annotations

import fcntl
import hashlib
import os
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from clang import cindex

from migrator.core.cache import cache_dir, evict, unwritable
from migrator.core.errors import MigrateError
from migrator.cpp.parse import deferred
from migrator.cpp.parse.toolchain import CUDA_DEFINES, STANDINS, platform_flags
from migrator.cpp.parse.tree import HEADER, SKIP_BODIES, SOURCE

KEPT = 48  # headers; each takes 15 to 100 MB


@dataclass(frozen=True)
class Precompiled:
    prelude: str
    arguments: tuple[str, ...]
    bodies: bool  # without them it builds faster, but torch's templates cannot be instantiated
    torch_include: str
    stamp: str  # changes when the installed torch does
    standins: Path = STANDINS  # the folder that `arguments` take the stand-in headers from

    @cached_property
    def file(self) -> Path:
        library = os.stat(cindex.conf.get_filename())
        identity = (self.prelude, self.arguments, self.bodies, self.stamp, library.st_size)
        return cache_dir() / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:24]}.pch"

    @property
    def flags(self) -> tuple[str, ...]:
        return (*self.arguments, "-include-pch", str(self.file))

    @property
    def bare_flags(self) -> tuple[str, ...]:
        """For a parse without it. They bring only what the compiler itself declares."""
        if "cuda" not in self.arguments:
            return self.arguments
        defines = (f"-D{name}" for name in CUDA_DEFINES if name in self.prelude)
        return (*self.arguments, *defines, "-include", str(self.standins / "nvcc.h"))

    def is_built(self) -> bool:
        """Also marks it as used, which keeps it in the cache."""
        try:
            os.utime(self.file.with_suffix(".sum"))
        except OSError:
            return False
        return self.file.is_file()

    def is_sound(self) -> bool:
        """Whether it is whole and clang still accepts it. Too slow to ask before every use."""
        try:
            if _checksum(self.file) != self.file.with_suffix(".sum").read_text("latin-1"):
                return False
            probe = [("probe.cpp", b"\n")]
            # Otherwise clang looks at a system header's date only when a source needs that header.
            flags = [*self.flags, "-Xclang", "-fmodules-validate-system-headers"]
            unit = cindex.Index.create().parse("probe.cpp", flags, probe, SOURCE)
        except (OSError, cindex.TranslationUnitLoadError):
            return False
        return not any(
            diagnostic.severity >= cindex.Diagnostic.Error for diagnostic in unit.diagnostics
        )


def ensure_sound(header: Precompiled) -> bool:
    """Builds the header unless a sound one is cached, and says whether it had to."""
    try:
        with header.file.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if header.is_sound():
                return False
            _build(header)
    except (OSError, cindex.TranslationUnitSaveError) as error:
        raise unwritable(error) from None
    evict(header.file.parent.glob("*.sum"), KEPT, (".pch", ".h", ".lock"))
    return True


def _build(header: Precompiled) -> None:
    require_system_headers()
    prelude, draft = header.file.with_suffix(".h"), header.file.with_suffix(".draft")
    header.file.with_suffix(".sum").unlink(missing_ok=True)
    prelude.write_text(header.prelude)
    # Without this flag, each parse would instantiate again what the header itself uses.
    flags = [*header.arguments, "-fpch-instantiate-templates"]
    if header.bodies:
        hidden, options = [], HEADER
    else:
        folder = header.standins / "deferred"
        flags, options = ["-isystem", str(folder), *flags], HEADER | SKIP_BODIES
        hidden = deferred.empty_headers(header.torch_include, folder)
    unit = cindex.Index.create().parse(str(prelude), flags, hidden, options)
    if any(diagnostic.spelling == "'Python.h' file not found" for diagnostic in unit.diagnostics):
        raise MigrateError("Python.h is missing; install Python's headers (python3-dev)")
    unit.save(str(draft))
    checksum = _checksum(draft)
    draft.replace(header.file)
    header.file.with_suffix(".sum").write_text(checksum)


def require_system_headers() -> None:
    probe = [("probe.cpp", b"#include <cstdlib>\n#include <initializer_list>\n")]
    # Any -isystem stops the bindings from putting their own libc++ first.
    flags = ["-isystem", str(STANDINS / "fallback"), *platform_flags()]
    if list(cindex.Index.create().parse("probe.cpp", flags, probe).diagnostics):
        raise MigrateError(
            "the C++ standard library's headers are missing; install a C++ compiler "
            "(`apt install g++`, or `xcode-select --install`)"
        )


def _checksum(file: Path) -> str:
    value = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            value = zlib.crc32(block, value)
    return f"{value:08x}"
