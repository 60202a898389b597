"""Takes back names that `windows.h` claims: the stable headers include it, and ATen's did not.

From torch 2.14 on they make macros of `near`, `far`, `OUT` and others on Windows, and they undefine
`NAN`. A file that uses such a name for something of the project's own gets it back after its
includes. A global name that Windows gives to a type cannot be taken back, and gets a note.

Before:

    float clipped(..., float near, float far, ...) {
      return ... ? value : NAN;

After:

    #ifdef _WIN32 // torch's headers include windows.h, which changes these names.
    #undef far
    #undef near
    #undef NAN
    #define NAN __builtin_nanf("0")
    #endif

    float clipped(..., float near, float far, ...) {
      return ... ? value : NAN;
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from migrator.api import (
    Fact,
    Finding,
    Node,
    Phase,
    Port,
    Rewrite,
    Source,
    Span,
    Unit,
    fix,
    lex,
    note,
    on_project,
    on_unit,
)

# Of the macros and types that torch's include of windows.h brings, those that code may choose too.
_MACRO_NAMES = """
near far pascal cdecl NEAR FAR OUT OPTIONAL TRUE FALSE INFINITE CALLBACK ADDRESS PASCAL SYNCHRONIZE
NOERROR NO_ERROR MAX_PATH MAXBYTE MAXCHAR MAXINT MAXLONG MAXSHORT MAXUINT MAXWORD MINCHAR MININT
MINLONG MINSHORT MEM_FREE MEM_MAPPED MEM_PRIVATE ARRAYSIZE FAILED SUCCEEDED TEXT BitScanForward
BitScanReverse BitTest CompareString CopyFile CopyMemory CreateDirectory CreateEvent CreateFile
CreateMutex DeleteFile FillMemory FormatMessage GetCurrentTime GetFreeSpace LoadFence LoadLibrary
LoadString MemoryBarrier MemoryFence MoveFile MoveMemory MultiplyHigh OpenEvent ReportEvent
SearchPath StoreFence UpdateResource ZeroMemory
"""
_TYPE_NAMES = """
ATOM BOOL BOOLEAN BYTE CHAR CONTEXT COORD DWORD FLOAT GUID HANDLE INT INT8 INT16 INT32 INT64 LONG
POINT RECT SHORT SIZE UCHAR UINT UINT8 UINT16 UINT32 UINT64 ULONG USHORT WORD
"""
_MACROS, _TYPES = frozenset(_MACRO_NAMES.split()), frozenset(_TYPE_NAMES.split())
_OPENING = "#ifdef _WIN32 // torch's headers include windows.h, which changes these names.\n"
_EARLIER = re.compile(r"#ifdef _WIN32\s+// torch's headers include windows\.h")
_NAN = '#undef NAN\n#define NAN __builtin_nanf("0")\n'


class OwnName(NamedTuple):
    name: str  # a macro on Windows, which the project declares as something else
    path: str


@on_unit()
def find_declarations(unit: Unit) -> Iterator[Finding | Fact]:
    spelled = {name for path in unit.files for name in unit.source(path).names & (_MACROS | _TYPES)}
    for node in unit.walk() if spelled else ():
        if node.cursor.kind.is_declaration() and node.name in spelled and node.anchor:
            if node.name in _MACROS:
                yield Fact(OwnName(node.name, node.anchor.path), node.anchor)
            elif _is_global(node):
                text = f"the stable headers include windows.h, which has a type named {node.name}"
                yield note(node, text, "If the project builds on Windows, rename this one.")


def _is_global(node: Node) -> bool:
    scope = node.cursor.semantic_parent
    if scope.kind.name == "ENUM_DECL" and not scope.is_scoped_enum():
        scope = scope.semantic_parent
    return bool(scope.kind.name == "TRANSLATION_UNIT")


@on_project(Phase.INCLUDES)
def take_names_back(port: Port) -> Iterator[Finding | Rewrite]:
    declared, workspace = port.facts(OwnName), port.workspace
    wanted: dict[str, set[str]] = {}
    for path in port.sources:
        closure = [
            x for x in port.project.includes.closure(workspace, path) if x in port.project.code
        ]
        names = {own.name for own in declared if own.path in closure} | {"NAN"}
        texts = {file: workspace.read(file) for file in closure}
        if not any(name in text for text in texts.values() for name in names):
            continue
        sources = {file: lex(text) for file, text in texts.items()}
        # A macro's body is read where the macro is used, which is after all the includes.
        in_macros = {
            x.text for source in sources.values() for m in source.macros for x in m.run.tokens
        }
        for file, source in sources.items():
            in_code = {token.text for token in source.code.tokens}
            used = in_code | in_macros if file == path else source.names
            wanted.setdefault(file, set()).update(names & used)
    for path, names in sorted(wanted.items()):
        text = workspace.read(path)
        if names and not _EARLIER.search(text) and not port.support.is_one(path):
            at = _after_includes(lex(text), names)
            lines = "".join(f"#undef {name}\n" for name in sorted(names - {"NAN"}))
            block = f"{_OPENING}{lines}{_NAN * ('NAN' in names)}#endif\n"
            gap = "" if text[at : at + 1] == "\n" else "\n"
            yield Rewrite(path, text[:at] + "\n" * bool(at) + block + gap + text[at:])
            yield fix(at=_first_use(port, path, names))


def _after_includes(source: Source, names: set[str]) -> int:
    """The start of the line after the last include that precedes every use, outside any #if."""
    uses = (token.start for token in source.code.tokens if token.text in names)
    first_use = next(uses, len(source.text))
    includes = [x for x in source.includes if x.start < first_use]
    openers = [x for x in source.directives if x.is_pragma_once or x in source.guard]
    last = max((x.end for x in (*includes, *openers)), default=None)
    if last is None:
        starts = [source.code_start, *(x.start for x in source.directives[:1])]
        return source.line_start(min(starts))
    closers = (x for x in source.directives if x.name == "endif" and not x.depth and x.start > last)
    is_conditional = not all(map(source.is_guard, source.branches_at(last)))
    end = next(closers).end if is_conditional else last
    return source.line_end(end if end < first_use else last)


def _first_use(port: Port, path: str, names: set[str]) -> Span:
    tokens = (token for run in lex(port.project.text(path)).runs for token in run.tokens)
    return next((Span(path, x.start, x.end) for x in tokens if x.text in names), Span(path, 0, 0))
