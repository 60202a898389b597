"""A parsed translation unit: libclang's cursors, and where they are spelled in the project."""

from __future__ import annotations

import ctypes
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from clang import cindex

from migrator.cpp.lex.source import Source, lex

# CXTranslationUnit_*: DetailedPreprocessingRecord and KeepGoing; Incomplete; SkipFunctionBodies.
SOURCE, HEADER, SKIP_BODIES = 0x201, 0x203, 0x40
_ABOUT_TORCH = re.compile(
    r"member named .* in 'torch::stable::|namespace '(at|c10|torch)'"
    r"|identifier '(at|c10|(AT|C10|TORCH)_\w+)'"
)
_CONTINUE, _RECURSE = 1, 2  # CXChildVisitResult
_CALL = cindex.CursorKind.CALL_EXPR.value
_NULL = cindex.CursorKind.INVALID_FILE.value
_INVALID_KINDS = range(70, 74)
_STABLE_FOLDERS = ("torch/headeronly/", "torch/csrc/stable/", "torch/csrc/inductor/aoti_torch/")


class Diagnostic(NamedTuple):
    file: str  # relative if it is one of the project's, else absolute or empty
    offset: int
    line: int
    text: str
    syntax: bool  # from the preprocessor or the parser, not from type checking
    site: tuple[str, int] | None  # the nearest place in the project that led to it
    option: str = ""  # the -W flag that turns it off, if clang has one
    involves_library: bool = False  # one of its notes points outside the project
    is_vendors: bool = False  # not clang's: the source is for a toolkit that is not installed

    @property
    def missing_header(self) -> str:
        """The name of the header that was not found, if that is the error."""
        found = re.fullmatch(r"'(.*)' file not found", self.text)
        return found[1] if found else ""

    @property
    def is_about_precompiled_header(self) -> bool:
        return bool(re.search("PCH|precompiled|AST file", self.text))

    @property
    def is_missing_header(self) -> bool:
        return self.text.endswith("file not found")

    @property
    def is_about_torch(self) -> bool:
        """Whether it looks like legacy API in stable code, rather than like a missing library."""
        return bool(_ABOUT_TORCH.search(self.text))


class _RangeList(ctypes.Structure):
    _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange)))


_VISITOR = ctypes.CFUNCTYPE(ctypes.c_int, cindex.Cursor, cindex.Cursor, ctypes.py_object)


def _append(child: Any, _parent: Any, into: list[Any]) -> int:
    into.append(child)
    return _CONTINUE


def _append_call(child: Any, _parent: Any, into: list[Any]) -> int:
    if child._kind_id == _CALL:
        into.append(child)
    return _RECURSE


_collect, _collect_calls = _VISITOR(_append), _VISITOR(_append_call)
# The bindings ask this before each use of a cursor, and their own answer is a call into libclang.
cindex.Cursor.is_null = lambda cursor: cursor._kind_id == _NULL


@cache
def _library() -> Any:
    """A second handle on libclang, with prototypes of our own, and no locking around each call."""
    library = ctypes.PyDLL(cindex.conf.get_filename())
    pointer = ctypes.c_void_p
    for name, result, arguments in (
        ("clang_getSpellingLocation", None, [cindex.SourceLocation] + [pointer] * 4),
        ("clang_getFileLocation", None, [cindex.SourceLocation] + [pointer] * 4),
        ("clang_visitChildren", ctypes.c_uint, [cindex.Cursor, _VISITOR, ctypes.py_object]),
        ("clang_getCursorLocation", cindex.SourceLocation, [cindex.Cursor]),
        ("clang_getCursorReferenced", cindex.Cursor, [cindex.Cursor]),
        ("clang_getCursorType", cindex.Type, [cindex.Cursor]),
        ("clang_getSkippedRanges", ctypes.POINTER(_RangeList), [pointer, pointer]),
        ("clang_disposeSourceRangeList", None, [pointer]),
        ("clang_Cursor_Evaluate", pointer, [cindex.Cursor]),
        ("clang_EvalResult_getKind", ctypes.c_int, [pointer]),
        ("clang_EvalResult_getAsLongLong", ctypes.c_longlong, [pointer]),
        ("clang_EvalResult_getAsDouble", ctypes.c_double, [pointer]),
        ("clang_EvalResult_dispose", None, [pointer]),
    ):
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def evaluate(cursor: Any) -> int | float | None:
    library = _library()
    result = library.clang_Cursor_Evaluate(cursor)
    if not result:
        return None
    readers = {1: library.clang_EvalResult_getAsLongLong, 2: library.clang_EvalResult_getAsDouble}
    reader = readers.get(library.clang_EvalResult_getKind(result))
    value: int | float | None = reader(result) if reader else None
    library.clang_EvalResult_dispose(result)
    return value


class Tree:
    """`texts` holds the project's files that the source reaches; libclang reads them from there."""

    keeps_pybind = False  # the source's module stays a pybind11 module

    def __init__(
        self,
        root: Path,
        path: str,
        texts: Mapping[str, str],
        arguments: Sequence[str],
        torch_include: str,
        shown: Mapping[str, str],
    ) -> None:
        """`shown` has the texts that libclang is to see in another spelling, of the same length."""
        self.path, self.texts = path, texts
        self._torch = os.path.join(torch_include, "")
        self._root, self._library = root, _library()
        contents = {**texts, **shown}.items()
        unsaved = [(self._absolute(name), text.encode("latin-1")) for name, text in contents]
        self._errors: list[Diagnostic] | None = None
        self._relative = {os.path.realpath(self._absolute(name)): name for name in texts}
        self._base_names = {os.path.basename(name) for name in texts}
        self._included: set[str] | None = None
        index = cindex.Index.create(excludeDecls=True)
        self.unit = index.parse(self._absolute(path), list(arguments), unsaved, SOURCE)
        self._files: dict[int | None, str] = {None: ""}
        self._sources: dict[str, Source] = {}
        self._file, self._offset = ctypes.c_void_p(), ctypes.c_uint()
        self._outputs = (ctypes.byref(self._file), None, None, ctypes.byref(self._offset))
        # The typed tree keeps here what it works out once: nodes and types, by libclang's value.
        self.declarations: dict[bytes, Any] = {}
        self.functions: dict[Any, Any] = {}
        self.types: dict[tuple[int, int | None], Any] = {}

    def _absolute(self, name: str) -> str:
        return os.path.normpath(self._root / name)

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = lex(self.texts[path])
        return self._sources[path]

    def children(self, cursor: Any) -> list[Any]:
        return list(map(self.bound, self.bare_children(cursor)))

    def bare_children(self, cursor: Any) -> list[Any]:
        """Cheaper than `children`, and only fit for this class's methods until they are `bound`."""
        found: list[Any] = []
        self._library.clang_visitChildren(cursor, _collect, found)
        return found

    def bound(self, cursor: Any) -> Any:
        """The bindings' own methods need a cursor to know its translation unit."""
        cursor._tu = self.unit
        return cursor

    def calls_in(self, cursor: Any) -> list[Any]:
        """The calls at any depth below the cursor. Much faster than a walk."""
        found: list[Any] = []
        self._library.clang_visitChildren(cursor, _collect_calls, found)
        return list(map(self.bound, found))

    # These are asked of nearly every node, and the bindings' own properties cost twice as much.

    def location(self, cursor: Any) -> Any:
        return self._library.clang_getCursorLocation(cursor)

    def type_of(self, cursor: Any) -> Any:
        found = self._library.clang_getCursorType(cursor)
        found._tu = self.unit
        return found

    def referenced(self, cursor: Any) -> Any:
        found = self._library.clang_getCursorReferenced(cursor)
        found._tu = self.unit
        return None if found._kind_id in _INVALID_KINDS else found

    def spelled(self, location: Any) -> tuple[str, int]:
        """Where the token's characters stand: for a macro's own token, in its `#define`."""
        self._library.clang_getSpellingLocation(location, *self._outputs)
        return self._file_name(), self._offset.value

    def expanded(self, location: Any) -> tuple[str, int]:
        """Like `spelled`, but a macro's own token counts as standing where the macro is used."""
        self._library.clang_getFileLocation(location, *self._outputs)
        return self._file_name(), self._offset.value

    def _file_name(self) -> str:
        key = self._file.value
        if key not in self._files:
            name = cindex.File(ctypes.cast(self._file, cindex.c_object_p)).name
            self._files[key] = self._known_name(name)
        return self._files[key]

    def torch_header(self, file: str) -> str:
        """The name by which one of torch's headers is included, or "" for any other file."""
        return file.removeprefix(self._torch) if file.startswith(self._torch) else ""

    def is_legacy(self, file: str) -> bool:
        header = self.torch_header(file)
        if header.startswith("pybind11/"):
            return not self.keeps_pybind
        return bool(header) and not header.startswith(_STABLE_FOLDERS)

    def macro_home(self, path: str, offset: int) -> str:
        """The file that defines the macro named there, or "" if none does at that point."""
        file = self.unit.get_file(self._absolute(path))
        place = cindex.SourceLocation.from_offset(self.unit, file, offset)
        use = cindex.Cursor.from_location(self.unit, place)
        is_macro = use is not None and use.kind == cindex.CursorKind.MACRO_INSTANTIATION
        definition = self.referenced(use) if is_macro else None
        return self.spelled(self.location(definition))[0] if definition else ""

    def skipped(self, path: str) -> list[tuple[int, int]]:
        """The ranges that the preprocessor left out."""
        library = self._library
        file = self.unit.get_file(self._absolute(path))
        found = library.clang_getSkippedRanges(self.unit.obj, file.obj)
        ranges = found.contents.ranges[: found.contents.count]
        offsets = [(extent.start.offset, extent.end.offset) for extent in ranges]
        library.clang_disposeSourceRangeList(found)
        return offsets

    def included(self) -> set[str]:
        """The files that this parse really read: the project's by their relative names."""
        if self._included is None:
            names = {inclusion.include.name for inclusion in self.unit.get_includes()}
            self._included = {self.path, *map(self._known_name, names)}
        return self._included

    def _known_name(self, name: str) -> str:
        is_own = os.path.basename(name) in self._base_names or name.startswith(str(self._root))
        return self._relative.get(os.path.realpath(name), name) if is_own else name

    def errors(self) -> list[Diagnostic]:
        if self._errors is None:
            found = self.unit.diagnostics
            self._errors = [self._error(x) for x in found if x.severity >= cindex.Diagnostic.Error]
        return self._errors

    def _error(self, error: Any) -> Diagnostic:
        # The code that instantiated a template says more than the template's #include.
        notes = sorted(error.children, key=lambda note: "included from" in note.spelling)
        places = [self.expanded(message.location) for message in (error, *notes)]
        site = next((place for place in places if place[0] in self.texts), None)
        syntax = error.category_name != "Semantic Issue"
        line = error.location.line
        is_shared = any(file and file not in self.texts for file, _ in places)
        return Diagnostic(*places[0], line, error.spelling, syntax, site, error.option, is_shared)
