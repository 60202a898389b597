"""The libraries that a `CMakeLists.txt` declares."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass, field

from migrator.build.info import Extension, ScriptPlace
from migrator.build.scripts.cmake_flow import UNSET, CMakeInterpreter
from migrator.build.scripts.tree import ProjectFiles, absolute, flag_values, unique

LIBRARY_COMMAND = re.compile(r"(cuda_|hip_|python3?_)?add_library|(pybind11|nanobind)_add_module")
_KEYWORDS = ("PRIVATE", "PUBLIC", "INTERFACE", "SYSTEM", "BEFORE", "AFTER")
_EVERY_TARGET = ""


@dataclass
class _Target:
    site: ScriptPlace | None = None
    destination: str = ""
    sources: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    properties: dict[str, str] = field(default_factory=dict)


class _Targets:
    def __init__(self, tree: ProjectFiles, script: str, every_branch: bool) -> None:
        self.named: dict[str, _Target] = defaultdict(_Target)
        self.source_defines: list[tuple[str, str]] = []
        CMakeInterpreter(tree, every_branch, self._handle).enter_folder(posixpath.dirname(script))

    def _handle(self, flow: CMakeInterpreter, command: str, words: list[str]) -> None:
        words = [_for_build(word) for word in words if word not in _KEYWORDS]
        if not words:
            return
        if command == "set_source_files_properties" or words[:1] == ["SOURCE"]:
            self._source_properties(flow, words)
            return
        if command == "install" and words[0] == "TARGETS" and "DESTINATION" in words[:-1]:
            folder = words[words.index("DESTINATION", _library_part(words)) + 1]
            for name in self.named.keys() & set(words):
                self.named[name].destination = "" if UNSET in folder else folder
            return
        declares = LIBRARY_COMMAND.fullmatch(command)
        one_target = declares or command.startswith(("target_", "set_target_"))
        target = self.named[words.pop(0) if one_target else _EVERY_TARGET]
        paths = [absolute(word, flow.folder) for word in words if UNSET not in word]
        if declares or command == "target_sources":
            target.site = flow.site if declares else target.site
            target.sources += paths
            for variable in ("CMAKE_CXX_FLAGS", "CMAKE_CUDA_FLAGS"):
                target.flags += " ".join(flow.variables.get(variable, [])).split()
        elif command.endswith("include_directories"):
            target.includes += paths
        elif command.endswith("compile_definitions"):
            target.flags += [f"-D{word.removeprefix('-D')}" for word in words]
        elif command.endswith(("add_definitions", "compile_options")):
            target.flags += words
        elif command == "set_target_properties":
            target.properties |= dict(zip(words[1::2], words[2::2], strict=False))

    def _source_properties(self, flow: CMakeInterpreter, words: list[str]) -> None:
        defines = flag_values(" ".join(words).split(), "-D")
        if "COMPILE_DEFINITIONS" in words:
            defines += words[words.index("COMPILE_DEFINITIONS") + 1 :]
        paths = sorted(flow.tree.sources_among(words, flow.folder))
        self.source_defines += [(path, define) for path in paths for define in defines]


def read_cmake(tree: ProjectFiles, script: str) -> list[Extension]:
    """Sources come from all branches, and flags from those of a build with CUDA."""
    anywhere = _Targets(tree, script, every_branch=True)
    with_cuda = _Targets(tree, script, every_branch=False)
    shared_includes = anywhere.named[_EVERY_TARGET].includes
    extensions = []
    for name, target in anywhere.named.items():
        sources = tree.sources_among(target.sources, "")
        if not sources or not target.site:
            continue
        flags = with_cuda.named[_EVERY_TARGET].flags + with_cuda.named[name].flags
        defines = unique(x for x in flag_values(flags, "-D") if UNSET not in x)
        home = target.properties.get("LIBRARY_OUTPUT_DIRECTORY", UNSET)
        extension = Extension(
            name=target.properties.get("OUTPUT_NAME", name),
            sources=sources,
            directory="" if UNSET in home else tree.inside(home, "") or "",
            script=target.site.script,
            sites=(target.site,),
            include_dirs=tree.include_dirs(shared_includes + target.includes, ""),
            defines=defines,
            cuda_defines=defines,
            undefines=unique(flag_values(flags, "-U")),
            destination=target.destination,
            forced_includes=tree.include_dirs(flag_values(flags, "-include"), ""),
            source_defines=tuple(x for x in with_cuda.source_defines if x[0] in sources),
        )
        extensions.append(extension)
    return extensions


def _library_part(words: list[str]) -> int:
    """Where an `install` command starts on shared libraries, if it gives them a folder."""
    start = words.index("LIBRARY") if "LIBRARY" in words else 0
    return start if "DESTINATION" in words[start:-1] else 0


def _for_build(word: str) -> str:
    """Opens the generator expressions that hold while the library is built."""
    found = re.fullmatch(r"\$<(?:BUILD_INTERFACE|\$<COMPILE_LANGUAGE:[^>]*>):([^<>]*)>", word)
    return found[1] if found else word.replace("$<", UNSET)
