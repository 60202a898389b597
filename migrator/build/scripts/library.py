"""The part of Python's library that build scripts use to name files and flags, free of effects."""

from __future__ import annotations

import itertools
import posixpath
import re
import shlex
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath

from migrator.build.info import PackageSearch
from migrator.build.scripts.tree import ROOT, ProjectFiles, absolute
from migrator.build.scripts.values import (
    MAX_LENGTH,
    UNKNOWN,
    Value,
    as_text,
    either,
    items,
    lift,
    options,
    texts,
    truth,
)

# What a script learns on a Linux machine with CUDA, by the last parts of the name.
WITH_CUDA: Mapping[str, Value] = {
    "sys.platform": "linux",
    "os.name": "posix",
    "platform.system()": "Linux",
    "torch.version.hip": None,
    "torch.cuda.is_available()": True,
    "torch.backends.mps.is_available()": False,
    "torch.utils.cpp_extension.ROCM_HOME": None,
    "torch.utils.cpp_extension.HIP_HOME": None,
    "torch.utils.cpp_extension.IS_HIP_EXTENSION": False,
    "torch.utils.cpp_extension.IS_WINDOWS": False,
}
CONSTANTS: Mapping[str, Value] = {
    "os.sep": "/",
    "os.path.sep": "/",
    "os.pathsep": ":",
    "os.curdir": ".",
    "os.path.curdir": ".",
    "os.pardir": "..",
    "os.path.pardir": "..",
}
PATH_ATTRIBUTES = ("parent", "name", "stem", "suffix", "parts")
_TEXT_METHODS = re.compile(
    r"(starts|ends)with|[lr]?strip|r?split|r?partition|remove(pre|suf)fix|lower|upper|replace"
)
_PATH_METHODS = ("joinpath", "as_posix", "with_suffix", "with_name", "relative_to")
_ON_TEXT: Mapping[str, Callable[..., Value]] = {
    "os.path.join": posixpath.join,
    "os.path.dirname": posixpath.dirname,
    "os.path.basename": posixpath.basename,
    "os.path.normpath": posixpath.normpath,
    "os.path.splitext": posixpath.splitext,
    "os.path.split": posixpath.split,
    "os.fspath": as_text,
    "pathlib.Path": PurePosixPath,
    "pathlib.PurePath": PurePosixPath,
    "shlex.split": shlex.split,
    "str": as_text,
    "int": int,
    "hex": hex,
    "len": len,
    "range": lambda *bounds: list(range(*bounds)[:MAX_LENGTH]),
}
_ON_ITEMS: Mapping[str, Callable[..., Value]] = {
    **dict.fromkeys(("list", "tuple", "set", "frozenset", "sorted", "reversed"), lambda x=(): x),
    "enumerate": enumerate,
    "zip": zip,
    "itertools.chain": itertools.chain,
    "itertools.chain.from_iterable": lambda lists: (x for inner in lists for x in items(inner)),
    "itertools.product": itertools.product,
}


class Library:
    """`machine` is what is known of the machine. With nothing known, every branch is taken."""

    def __init__(self, tree: ProjectFiles, folder: str, machine: Mapping[str, Value]) -> None:
        self.tree, self.folder, self.machine = tree, folder, machine
        self._on_files: Mapping[str, Callable[..., Value]] = {
            **dict.fromkeys(("os.path.abspath", "os.path.realpath"), self._absolute),
            **dict.fromkeys(("os.path.exists", "os.path.isfile", "os.path.isdir"), self._exists),
            **dict.fromkeys(("glob.glob", "glob.iglob"), self._glob),
            **dict.fromkeys(("os.getenv", "os.environ.get"), self._getenv),
            "os.getcwd": lambda: self._absolute("."),
            "pathlib.Path.cwd": lambda: PurePosixPath(self._absolute(".")),
            "os.path.relpath": self._relative,
            "os.listdir": lambda path: [x.name for x in self._below(path, "*")],
            "os.walk": self._walk,
        }

    def call(self, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        if f"{name}()" in self.machine:
            return self.machine[f"{name}()"]
        if name.startswith("setuptools.find_"):
            return [_package_search(name, args, keywords)]
        if name == "dict":
            return lift(lambda *base: dict(*base, **keywords), *args)
        if name == "bool" and args:
            return UNKNOWN if truth(args[0]) is None else truth(args[0])
        if name in ("copy.copy", "copy.deepcopy") and args:
            return lift(_copy, args[0])
        if name in _ON_ITEMS:
            found = lift(lambda: _ON_ITEMS[name](*map(items, args)))
            return found if found is UNKNOWN else list(itertools.islice(found, MAX_LENGTH))
        function = self._on_files.get(name) or _ON_TEXT.get(name)
        extra = [keywords[key] for key in ("default", "start") if key in keywords]
        return lift(function, *args, *extra) if function else UNKNOWN

    def method(self, on: Value, name: str, args: list[Value], keywords: dict[str, Value]) -> Value:
        if isinstance(on, list):
            return _list_method(on, name, args)
        if isinstance(on, dict):
            return _dict_method(on, name, args, keywords)
        if isinstance(on, PurePosixPath):
            return self._path_method(on, name, args)
        if not isinstance(on, str):
            return UNKNOWN
        if name == "join" and args:
            return lift(lambda *parts: on.join(parts), *items(args[0]))
        if name == "format" and not re.search(r"\{[^}]*([.\[]|\d{4}|\{)", on):
            return lift(
                lambda *parts: _format(on, parts, list(keywords)), *args, *keywords.values()
            )
        return lift(getattr(on, name), *args) if _TEXT_METHODS.fullmatch(name) else UNKNOWN

    def _path_method(self, path: PurePosixPath, name: str, args: list[Value]) -> Value:
        if name in ("absolute", "resolve"):
            return PurePosixPath(self._absolute(path))
        if name in ("exists", "is_file", "is_dir"):
            return lift(self._exists, path)
        if name in ("glob", "rglob", "iterdir"):
            deep = "**/" if name == "rglob" else ""
            return lift(lambda pattern="*": self._below(path, deep + pattern), *args)
        return lift(getattr(path, name), *args) if name in _PATH_METHODS else UNKNOWN

    def _absolute(self, path: Value) -> str:
        return absolute(as_text(path), self.folder)

    def _relative(self, path: Value, start: Value = ".") -> str:
        return posixpath.relpath(self._absolute(path), self._absolute(start))

    def _exists(self, path: Value) -> Value:
        inside = self.tree.inside(as_text(path), self.folder)
        return UNKNOWN if inside is None else self.tree.exists(inside)

    def _glob(self, pattern: Value) -> list[str]:
        found = self.tree.glob(as_text(pattern), self.folder)
        return found if as_text(pattern).startswith(ROOT) else list(map(self._relative, found))

    def _below(self, path: Value, pattern: str) -> list[PurePosixPath]:
        return list(map(PurePosixPath, self._glob(posixpath.join(as_text(path), pattern))))

    def _walk(self, top: Value) -> list[Value]:
        folders: dict[str, list[str]] = {}
        for path in self._below(top, "**/*"):
            if self.tree.inside(str(path), self.folder) in self.tree.sources:
                folders.setdefault(str(path.parent), []).append(path.name)
        return [(folder, [], names) for folder, names in folders.items()]

    def _getenv(self, name: str, default: Value = None) -> Value:
        """On a known machine only the variables that may switch CUDA on are in doubt."""
        asks_for_cuda = "CUDA" in name and not re.search("NO_|SKIP|DISABLE|WITHOUT", name)
        return default if self.machine and not asks_for_cuda else either(default, UNKNOWN)


def _package_search(function: str, args: list[Value], keywords: dict[str, Value]) -> PackageSearch:
    given = dict(zip(("where", "exclude", "include"), args, strict=False)) | keywords
    return PackageSearch(
        where=next(texts(given.get("where")), "."),
        exclude=tuple(texts(given.get("exclude"))),
        include=tuple(texts(given.get("include", "*"))),
        needs_init="namespace" not in function,
    )


def _format(template: str, parts: tuple[Value, ...], names: list[str]) -> str:
    plain = [part if isinstance(part, int) else as_text(part) for part in parts]
    split = len(plain) - len(names)
    return template.format(*plain[:split], **dict(zip(names, plain[split:], strict=True)))


def _copy(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: item[:] if isinstance(item, list) else item for key, item in value.items()}
    return value[:]


def _list_method(on: list[Value], name: str, args: list[Value]) -> Value:
    """`remove` removes nothing: another branch may keep the item."""
    if name in ("copy", "union"):
        return [*on, *(item for arg in args for item in items(arg))]
    if args and len(on) < MAX_LENGTH:
        if name in ("append", "add", "insert"):
            on.append(args[-1])
        elif name in ("extend", "update"):
            on.extend(items(args[0]))
    return UNKNOWN


def _dict_method(
    on: dict[Value, Value], name: str, args: list[Value], keywords: dict[str, Value]
) -> Value:
    if name in ("keys", "values", "items"):
        return list(getattr(on, name)())
    if name == "copy":
        return dict(on)
    if name == "update":
        for other in (*options(either(*args)), keywords):
            on.update(other if isinstance(other, dict) else {})
    if name in ("get", "setdefault", "pop") and args:
        look_up = on.setdefault if name == "setdefault" else on.get
        return lift(lambda key: look_up(key, *args[1:2]), args[0])
    return UNKNOWN
