"""The extensions that a `setup.py` declares."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Mapping

from migrator.build.info import SOURCE_SUFFIXES, Extension, PackageSearch, SetupArguments
from migrator.build.scripts.library import WITH_CUDA, Library
from migrator.build.scripts.statements import Declared, Script
from migrator.build.scripts.tree import ProjectFiles, flag_values, unique
from migrator.build.scripts.values import Value, entry, items, options, texts


def read_setup(tree: ProjectFiles, script: str) -> list[Extension | SetupArguments]:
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
            directory=tree.inside(
                package_folder(module.rpartition(".")[0], _package_dir(setups)), folder
            )
            or "",
            script=script,
            include_dirs=tree.include_dirs(includes, folder),
            defines=unique(macros + flag_values(host, "-D")),
            cuda_defines=unique(macros + flag_values(cuda, "-D")),
            undefines=unique(_texts(flagged, "undef_macros") + flag_values(host + cuda, "-U")),
            sites=tuple(dict.fromkeys(call.site for call in calls)),
            forced_includes=tree.include_dirs(flag_values(host + cuda, "-include"), folder),
            foreign=any(map(_has_foreign_source, calls)),
        )
        extensions.append(extension)
    return [*extensions, *([_setup_arguments(script, setups)] if setups else [])]


def _setup_arguments(script: str, setups: list[Declared]) -> SetupArguments:
    def given(keyword: str) -> tuple[str, ...] | None:
        is_given = any(keyword in call.keywords for call in setups)
        return unique(_texts(setups, keyword)) if is_given else None

    listed = (
        x for call in setups for item in items(call.argument("packages")) for x in options(item)
    )
    packages = tuple(x for x in listed if isinstance(x, str | PackageSearch))
    return SetupArguments(
        script,
        packages=None if given("packages") is None else packages,
        py_modules=given("py_modules"),
        package_dir=tuple(_package_dir(setups).items()),
        install_requires=given("install_requires"),
        setup_requires=given("setup_requires") or (),
        python_requires=given("python_requires") or (),
    )


def _declared(tree: ProjectFiles, script: str, machine: Mapping[str, Value]) -> list[Declared]:
    return Script(Library(tree, posixpath.dirname(script), machine)).read(script)


def _by_name(calls: list[Declared]) -> dict[str, list[Declared]]:
    found: dict[str, list[Declared]] = {}
    for call in calls:
        if call.callee != "setup":
            found.setdefault(next(texts(call.argument("name", 0)), ""), []).append(call)
    return found


def _has_foreign_source(call: Declared) -> bool:
    sources = (x for item in items(call.argument("sources", 1)) for x in options(item))
    return not all(str(source).endswith(SOURCE_SUFFIXES) for source in sources)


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
                yield from (f"{name}={text}" for text in known[:1])


def _package_dir(setups: list[Declared]) -> dict[str, str]:
    tables = (x for call in setups for x in options(call.argument("package_dir")))
    return {
        package: folder
        for table in tables
        if isinstance(table, dict)
        for package, value in table.items()
        for folder in list(texts(value))[:1]
    }


def package_folder(package: str, package_dir: Mapping[str, str]) -> str:
    """Where setuptools looks for a package, relative to the script. "" names the top level."""
    parts = package.split(".") if package else []
    for length in range(len(parts), -1, -1):
        if (folder := package_dir.get(".".join(parts[:length]))) is not None:
            return posixpath.join(folder, *parts[length:])
    return "/".join(parts)
