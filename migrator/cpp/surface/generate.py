"""Writes the tables from torch's headers: `python -m migrator.cpp.surface.generate INCLUDE_DIR...`.

Give the include folder of every supported release, since their ops are compared with each other.
"""

from __future__ import annotations

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clang.cindex import AccessSpecifier, CursorKind, Index, TranslationUnit

from migrator.core.release import Release
from migrator.cpp.parse.toolchain import Toolchain
from migrator.cpp.surface.table import (
    SHIFTING_OPS,
    TABLES,
    Parameter,
    Signature,
    Table,
    tabled_releases,
)

_FOLDERS = (
    "torch/headeronly",
    "torch/csrc/stable",
    "torch/csrc/inductor/aoti_torch/c",
    "torch/csrc/inductor/aoti_torch/generated",
)
_WRAPPERS = "torch/csrc/stable/ops.h"
_KEEP_GOING = 0x200
# Enough of CUDA for the device-only declarations to be seen without a toolkit.
_DEFINES = ("USE_CUDA", "USE_MPS", "__device__=", "__host__=", "__forceinline__=inline")
_SCOPES = (CursorKind.NAMESPACE, CursorKind.LINKAGE_SPEC)
_TYPES = (CursorKind.CLASS_DECL, CursorKind.STRUCT_DECL, CursorKind.CLASS_TEMPLATE)
_LEAVES = (
    CursorKind.FUNCTION_DECL,
    CursorKind.FUNCTION_TEMPLATE,
    CursorKind.CXX_METHOD,
    CursorKind.VAR_DECL,
    CursorKind.TYPEDEF_DECL,
    CursorKind.TYPE_ALIAS_DECL,
    CursorKind.TYPE_ALIAS_TEMPLATE_DECL,
    CursorKind.USING_DECLARATION,
    CursorKind.ENUM_DECL,
    CursorKind.ENUM_CONSTANT_DECL,
    CursorKind.MACRO_DEFINITION,
)


def release_of(include: Path) -> Release:
    text = (include / "torch/headeronly/version.h").read_text(encoding="utf-8")
    numbers = dict(re.findall(r"#define TORCH_VERSION_(MAJOR|MINOR) (\d+)", text))
    return Release(int(numbers["MAJOR"]), int(numbers["MINOR"]))


def read_table(include: Path, release: Release) -> Table:
    """What the headers under `include` declare when they are pinned to `release`."""
    headers = sorted(
        path.relative_to(include).as_posix()
        for folder in _FOLDERS
        for path in (include / folder).rglob("*.h")
    )
    files = {str(include / header): header for header in headers}
    homes: dict[str, str] = {}
    functions = defaultdict(list)
    for name, cursor in _declarations(_parse(include, headers, release).cursor, "", files):
        header = files[cursor.location.file.name]
        homes.setdefault(name, _public(header))
        if header == _WRAPPERS and cursor.kind == CursorKind.FUNCTION_DECL:
            functions[name].append(_signature(cursor).encode())
    return {
        "headers": {
            header: " ".join(sorted(name for name, home in homes.items() if home == header))
            for header in headers
        },
        "functions": dict(sorted(functions.items())),
    }


def _parse(include: Path, headers: list[str], release: Release) -> Any:
    source = "".join(f"#include <{header}>\n" for header in headers)
    toolchain = Toolchain(include.parent, str(release), cuda=None)
    flags = [*toolchain.arguments("c++"), f"-DTORCH_TARGET_VERSION={release.pin}"]
    return Index.create().parse(
        "surface.cpp",
        args=[*flags, *(f"-D{define}" for define in _DEFINES)],
        unsaved_files=[("surface.cpp", source)],
        options=TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
        | TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
        | _KEEP_GOING,
    )


def _declarations(parent: Any, scope: str, files: dict[str, str]) -> Iterator[tuple[str, Any]]:
    for cursor in parent.get_children():
        file = cursor.location.file
        if file is None or file.name not in files:
            continue
        if cursor.kind in _SCOPES:
            inner = f"{scope}{cursor.spelling}::" if cursor.spelling else scope
            yield from _declarations(cursor, inner, files)
        elif _is_offered(cursor, parent):
            yield scope + cursor.spelling, cursor
            if cursor.kind in (*_TYPES, CursorKind.ENUM_DECL):
                yield from _declarations(cursor, f"{scope}{cursor.spelling}::", files)


def _is_offered(cursor: Any, parent: Any) -> bool:
    if cursor.kind not in (*_TYPES, *_LEAVES) or not cursor.spelling.isidentifier():
        return False
    if cursor.kind in _TYPES:
        return bool(cursor.is_definition())
    out_of_line = cursor.semantic_parent and cursor.semantic_parent.kind in _TYPES
    if out_of_line and parent.kind not in _TYPES:
        return False
    return cursor.access_specifier not in (AccessSpecifier.PRIVATE, AccessSpecifier.PROTECTED)


def _public(header: str) -> str:
    """`tensor_struct.h` and its like compile on their own and then fail to link."""
    return re.sub(r"_(struct|inl)\.h$", ".h", header)


def _signature(function: Any) -> Signature:
    parameters = []
    for argument in function.get_arguments():
        default = "".join(token.spelling for token in argument.get_tokens()).partition("=")[2]
        parameters.append(Parameter(argument.type.spelling, argument.spelling, default))
    return Signature(function.result_type.spelling, tuple(parameters))


def shifting_ops(includes: dict[Release, Path]) -> dict[str, list[str]]:
    """The ops that some release lacks or calls with other types: [since, until or ""]."""
    shapes = {release: _op_shapes(include) for release, include in sorted(includes.items())}
    table = {}
    for op in sorted({op for ops in shapes.values() for op in ops}):
        having = [release for release, ops in shapes.items() if op in ops]
        same = [release for release in having if shapes[release][op] == shapes[having[-1]][op]]
        if len(same) < len(shapes):
            table[op] = [str(same[0]), "" if same[-1] == max(shapes) else str(same[-1])]
    return table


def _op_shapes(include: Path) -> dict[str, str]:
    """Each op's schema without the names and defaults, which a boxed call never sees."""
    text = (include / "ATen/RegistrationDeclarations.h").read_text(encoding="utf-8")
    found = re.findall(r'"schema": "aten::([\w.]+)(.*)", "dispatch"', text)
    return {op: re.sub(r" \w+(=[^ )]*)?(?=, |\))", "", schema) for op, schema in found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("include", type=Path, nargs="+", help="a release's torch/include folder")
    includes = {release_of(include): include for include in parser.parse_args().include}
    if missing := set(tabled_releases()) - set(includes):
        parser.error(f"also give the headers of {', '.join(map(str, sorted(missing)))}")
    rows = (f" {json.dumps(op)}: {json.dumps(row)}" for op, row in shifting_ops(includes).items())
    SHIFTING_OPS.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")
    for release, include in includes.items():
        text = json.dumps(read_table(include.resolve(), release), indent=1)
        (TABLES / f"{release}.json").write_text(text + "\n", encoding="utf-8")
        print(f"wrote the table of torch {release}")


if __name__ == "__main__":
    main()
