"""The extensions that a `setup.py` declares."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping

from migrator.build.info import Extension
from migrator.build.scripts.library import WITH_CUDA, Library
from migrator.build.scripts.statements import Declared, Script
from migrator.build.scripts.tree import Tree, flag_values, unique
from migrator.build.scripts.values import Value, entry, items, options, texts

_COMPILED = (".cpp", ".cc", ".cxx", ".c", ".cu", ".hip", ".mm", ".m")


def read_setup(tree: Tree, script: str) -> list[Extension]:
    """Sources come from all branches, and flags from those that a build with CUDA may take."""
    folder = posixpath.dirname(script)
    anywhere = _declared(tree, script, {})
    with_cuda = _by_name(_declared(tree, script, WITH_CUDA))
    setups = [call for call in anywhere if call.callee == "setup"]
    extensions = []
    for name, calls in _by_name(anywhere).items():
        flagged = with_cuda.get(name, calls)
        host, cuda = _flags(flagged, "cxx"), _flags(flagged, "nvcc")
        macros = [macro for call in flagged for macro in _macros(call.argument("define_macros", 3))]
        includes = [*_texts(calls, "include_dirs", 2), *_texts(setups, "include_dirs")]
        includes += flag_values(_flags(calls, "cxx") + _flags(calls, "nvcc"), "-I", "-isystem")
        module = ".".join([*_texts(setups, "ext_package")[:1], name])
        extension = Extension(
            name=module,
            sources=tree.sources_among(_texts(calls, "sources", 1), folder),
            directory=tree.inside(_folder_of(module, setups), folder) or "",
            script=script,
            include_dirs=tree.include_dirs(includes, folder),
            defines=unique(macros + flag_values(host, "-D")),
            cuda_defines=unique(macros + flag_values(cuda, "-D")),
            undefines=unique(_texts(flagged, "undef_macros") + flag_values(host + cuda, "-U")),
            sites=tuple(dict.fromkeys(call.site for call in calls)),
            foreign=any(map(_has_foreign_source, calls)),
        )
        extensions.append(extension)
    return extensions


def _declared(tree: Tree, script: str, machine: Mapping[str, Value]) -> list[Declared]:
    return Script(Library(tree, posixpath.dirname(script), machine)).read(script)


def _by_name(calls: list[Declared]) -> dict[str, list[Declared]]:
    found: dict[str, list[Declared]] = {}
    for call in calls:
        if call.callee != "setup":
            found.setdefault(next(texts(call.argument("name", 0)), ""), []).append(call)
    return found


def _has_foreign_source(call: Declared) -> bool:
    sources = (x for item in items(call.argument("sources", 1)) for x in options(item))
    return not all(str(source).endswith(_COMPILED) for source in sources)


def _texts(calls: list[Declared], keyword: str, position: int | None = None) -> list[str]:
    return [text for call in calls for text in texts(call.argument(keyword, position))]


def _flags(calls: list[Declared], compiler: str) -> list[str]:
    return [
        x for call in calls for x in texts(entry(call.argument("extra_compile_args"), compiler))
    ]


def _macros(macros: Value) -> Iterator[str]:
    for macro in (option for item in items(macros) for option in options(item)):
        match macro:
            case [str(name)] | [str(name), None]:
                yield name
            case [str(name), value]:
                known = [x for x in options(value) if isinstance(x, str | int)]
                yield from (f"{name}={each}" for each in known[:1])


def _folder_of(module: str, setups: list[Declared]) -> str:
    """Where `build_ext --inplace` puts the module, by the rules of `package_dir`."""
    homes: dict[str, Value] = {}
    for call in setups:
        for option in options(call.argument("package_dir")):
            homes.update(option if isinstance(option, dict) else {})
    package = module.split(".")[:-1]
    for length in range(len(package), -1, -1):
        for home in texts(homes.get(".".join(package[:length]))):
            return posixpath.join(home, *package[length:])
    return "/".join(package)
