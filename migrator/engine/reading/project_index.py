"""What a job must know of the files that its source does not include."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from migrator.cpp.lex.conditions import compiled_code
from migrator.cpp.lex.source import lex_directives
from migrator.cpp.parse.job import Switches
from migrator.engine.reading.branch_kinds import LANGUAGE_MACROS
from migrator.engine.reading.vendors import Vendors
from migrator.model.file_flags import given_flags
from migrator.model.files import language_of
from migrator.model.project import Project

_DESCRIBES_BUILDS = re.compile(
    r"(^|/)(setup\.py|CMakeLists\.txt|(GNU)?[Mm]akefile|BUILD|README[^/]*|INSTALL[^/]*|Dockerfile[^/]*)$"
    r"|\.(cmake|toml|cfg|sh|bat|ya?ml|bzl|bazel|mk|nix|in|build)$"
)
_BUILDS_FROM_PYTHON = re.compile(r"cpp_extension|define_macros|[\"'\s]-D[A-Z_{]")
_COMPUTED_MACRO = re.compile(r"""[-/]D\w*(\{|\$|%|["']\s*\+)|\(\s*f["']\w*\{""")
# A compiler, a platform, a library or torch's builder may define these.
_DEFINED_OUTSIDE = re.compile(
    r"_\w+|WIN32|NDEBUG|USE_(ROCM|CUDA|MPS)|(AT|C10|TORCH|CUDA|PY|Py)\w+|[a-z]+"
)
_ALWAYS_FLIPPED = re.compile(r"NDEBUG|__CUDA_NO_\w+")  # undefining these selects no build
_WORD = re.compile(r"[A-Za-z_]\w*")
_DEFINE = re.compile(r"#[ \t]*define[ \t]+(\w+)")
_OPTIONAL_HEAD = re.compile(r"\b(?:template\s*<|(?:inline|static|__forceinline__)\b)[^;{]*")
_DECLARED_NAME = re.compile(r"\b(?:class|struct|union|using)\s+(\w+)|(\w+)\s*\(")


class ProjectIndex:
    def __init__(self, project: Project, vendors: Vendors) -> None:
        self._project, self._vendors = project, vendors

    def switches(self, path: str, texts: Mapping[str, str], flags: Sequence[str]) -> Switches:
        """`texts` are the editable files of the source."""
        project = self._project
        tested = sorted({name for text in texts.values() for name in _tested_in(text)})
        if not tested:
            return Switches()
        last = {
            x[2:].partition("=")[0]: x[:2] for x in given_flags(project.request, project.build, "")
        }
        passed = {flag[2:].partition("=")[0] for flag in flags if flag.startswith("-D")}
        unnamed = [
            name
            for name in tested
            if name not in passed
            and not _DEFINED_OUTSIDE.fullmatch(name)
            and self._no_build_names(name)
        ]
        return Switches(
            tuple(name for name in tested if name in self._script_words),
            tuple(name for name in unnamed if not self._definers[name]),
            tuple(name for name in tested if name not in passed and self._vendors.defines(name)),
            tuple(x for x in tested if last.get(x) == "-U" and not _ALWAYS_FLIPPED.fullmatch(x)),
            tuple(self._shared(path, texts, unnamed)),
        )

    def named_elsewhere(self, texts: Mapping[str, str]) -> tuple[str, ...]:
        """What these files define and need not use, as far as another file names it."""
        names = {name for text in texts.values() for name in _defined_in(text)}
        return tuple(sorted(name for name in names if self._is_named_outside(name, texts)))

    def _is_named_outside(self, name: str, files: Collection[str]) -> bool:
        others = (path for path in self._spellers[name] if path not in files)
        return any(name in _code_words(self._project.text(path)) for path in others)

    def _shared(
        self, source: str, texts: Mapping[str, str], unnamed: Collection[str]
    ) -> Iterator[tuple[str, str, int | None]]:
        """The macros of a header that another source compiles it with, or without."""
        language = language_of(source)
        for header in (path for path in texts if path != source):
            for name in sorted(_tested_in(texts[header])):
                own = next((x for x, names in LANGUAGE_MACROS.items() if name in names), "")
                if own and own != language:
                    if any(language_of(path) == own for path in self._includers[header]):
                        yield header, name, None
                elif name in ("__CUDACC__", "__OBJC__"):
                    if any(language_of(path) != own for path in self._includers[header]):
                        yield header, name, 1
                elif (
                    name in unnamed
                    and (definers := self._definers[name])
                    and definers.isdisjoint(texts)
                ):
                    if any(self._includers[x] & self._includers[header] for x in definers):
                        yield header, name, None

    def _no_build_names(self, name: str) -> bool:
        text = self._build_text
        return text is not None and name not in text

    @cached_property
    def _script_words(self) -> set[str]:
        text = "\n".join(map(self._project.text, self._project.build.scripts))
        return set(_WORD.findall(re.sub(r"[-/]D", " ", text)))

    @cached_property
    def _build_text(self) -> str | None:
        """All that may tell how the project is built. None if that leaves its macros open."""
        project = self._project
        paths = (x for x in project.files if x.endswith(".py") or _DESCRIBES_BUILDS.search(x))
        texts = ((path, (project.request.root / path)) for path in paths)
        read = ((path, file.read_text("latin-1")) for path, file in texts if file.is_file())
        kept = [
            x for path, x in read if _DESCRIBES_BUILDS.search(path) or _BUILDS_FROM_PYTHON.search(x)
        ]
        scripts = "\n".join(map(project.text, project.build.scripts))
        if not project.build.libraries or _COMPUTED_MACRO.search(scripts):
            return None
        return "\n".join([scripts, *kept])

    @cached_property
    def _spellers(self) -> dict[str, list[str]]:
        """The files that have each word, in code or in a comment."""
        found = defaultdict(list)
        for path in self._project.code:
            for word in set(_WORD.findall(self._project.text(path))):
                found[word].append(path)
        return found

    @cached_property
    def _definers(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for path in self._project.code:
            for name in _DEFINE.findall(self._project.text(path)):
                found[name].add(path)
        return found

    @cached_property
    def _includers(self) -> dict[str, set[str]]:
        """The sources that reach each file. A source reaches itself."""
        found = defaultdict(set)
        for source in self._project.sources:
            for path in self._project.closure(source):
                found[path].add(source)
        return found


@lru_cache(maxsize=4096)
def _tested_in(text: str) -> frozenset[str]:
    source = lex_directives(text)
    tests = (line for line in source.conditions if line not in source.guard)
    return frozenset(x.text for test in tests for x in test.run.tokens if x.kind == "name") - {
        "defined"
    }


@lru_cache(maxsize=4096)
def _defined_in(text: str) -> frozenset[str]:
    """The names of the macros, the templates and the inline functions, and a few more."""
    source = lex_directives(text)
    macros = {line.macro for line in source.macros if line not in source.guard}
    heads = " ".join(_OPTIONAL_HEAD.findall(compiled_code(text)))
    return frozenset(macros | {tag or function for tag, function in _DECLARED_NAME.findall(heads)})


@lru_cache(maxsize=4096)
def _code_words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(compiled_code(text)))
