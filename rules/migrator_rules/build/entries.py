"""Entries of a list of sources, and new entries modelled on them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

_T = TypeVar("_T")
_SUFFIX = r"\.(?:cpp|cc|cxx|cu|mm|hip)"
# A path as one word, one string, or several strings that `/` or `join` put together.
_PATH = re.compile(
    rf"""(?:(?P<quote>["'])[^"'\n]*(?P=quote)(?P<joint>\s*[,/]\s*))*(?P<last>["'])[^"'\n]*{_SUFFIX}(?P=last)"""
    rf"""|^[^"'\s]*{_SUFFIX}$"""
)
_VARIABLE = re.compile(r"^.*\}/?|^(?:\./)+|^/")
_ROLE = re.compile(r"(_(kernels?|cpu|cuda|mps|hip))+$")
_KINDS = ("host", "cuda", "hip", "mps")


def is_list_name(name: str) -> bool:
    return bool(re.search(r"(?<!un)(?<!non_)(?<!not_)(?<!non)stable", name, re.IGNORECASE))


def kind_of(path: str) -> str:
    if re.search(r"\.hip$|(^|/)hip/|_hip\.", path):
        return "hip"
    if re.search(r"\.cu$|(^|/)cuda/", path):
        return "cuda"
    return "mps" if path.endswith(".mm") else "host"


def rocm_twin(path: str) -> str:
    """The name that torch's hipify gives to its copy of a CUDA source."""
    folder, name = posixpath.split(path)
    stem, suffix = posixpath.splitext(name)
    new_folder, new_stem = (x.replace("cuda", "hip").replace("CUDA", "HIP") for x in (folder, stem))
    if suffix != ".cu" and (new_folder, new_stem) == (folder, stem):
        new_stem += "_hip"
    return posixpath.join(new_folder, new_stem + (".hip" if suffix == ".cu" else suffix))


def in_order(path: str) -> tuple[str, int, int, str]:
    """An op's files stand together, in one order, whichever backend is ported first."""
    stem = _ROLE.sub("", posixpath.splitext(posixpath.basename(path))[0])
    return stem, _KINDS.index(kind_of(path)), path.count("/"), path


class Entry(NamedTuple, Generic[_T]):
    """It names one source, a CUDA source and its ROCm twin, or a twin alone."""

    text: str
    paths: tuple[str, ...]  # in the project
    base: str  # the folder that its text leaves out, with its `/`
    place: _T

    def can_name(self, path: str) -> bool:
        return path.startswith(self.base)

    def naming(self, path: str) -> str:
        """Text like this entry's, for another file."""

        def renamed(found: re.Match[str]) -> str:
            is_twin = kind_of(_spelled(found)) == "hip" and kind_of(path) != "hip"
            tail = path.removeprefix(self.base)
            tail = rocm_twin(tail) if is_twin else tail
            quote = found["last"] or ""
            lead = _VARIABLE.match(found[0].strip("\"'").split(quote or "\0")[0])
            if found["joint"]:
                tail = tail.replace("/", quote + found["joint"] + quote)
            return f"{quote}{lead[0] if lead else ''}{tail}{quote}"

        return _PATH.sub(renamed, self.text)


def _spelled(found: re.Match[str]) -> str:
    parts = re.findall(r"""["']([^"'\n]*)["']""", found[0]) or [found[0]]
    return _VARIABLE.sub("", "/".join(parts))


def entry(text: str, place: _T, sources: Collection[str]) -> Entry[_T] | None:
    """None unless the text names a source of the project, or the twin of one."""
    tails = sorted(map(_spelled, _PATH.finditer(text)), key=lambda x: kind_of(x) == "hip")
    if not tails or "*" in tails[0] or len({kind_of(tail) for tail in tails}) < len(tails):
        return None
    twins = [rocm_twin(x) for x in sources if kind_of(x) == "cuda"] if "hip" in tails[0] else []
    named = [path for path in (*sources, *twins) if f"/{path}".endswith(f"/{tails[0]}")]
    if not named:
        return None
    base = min(named, key=len).removesuffix(tails[0])
    return Entry(text, tuple(base + tail for tail in tails), base, place)


def model_for(path: str, entries: Sequence[Entry[_T]], any_kind: bool) -> Entry[_T] | None:
    """The last entry for such a file. A list that only marks files may take one of any kind."""
    usable = [each for each in entries if each.can_name(path)]
    kinds = [kind_of(path), *(["host"] if any_kind else [])]
    alike = (x for kind in kinds for x in reversed(usable) if kind_of(x.paths[0]) == kind)
    return next(alike, None)


def follows(path: str, neighbours: Iterable[Entry[_T]]) -> Entry[_T]:
    """The entry to go after: the last, but before those of the same op that sort later."""
    rest = list(neighbours)
    while len(rest) > 1 and in_order(rest[-1].paths[0])[0] == in_order(path)[0]:
        if in_order(rest[-1].paths[0]) < in_order(path):
            break
        rest.pop()
    return rest[-1]


def additions(
    path: str, entries: Sequence[Entry[_T]], any_kind: bool
) -> list[tuple[str, Entry[_T]]]:
    """The file, and its twin if the list keeps twins as entries of their own, each with a model."""
    listed = {each for entry in entries for each in entry.paths}
    model = None if path in listed else model_for(path, entries, any_kind)
    if model is None:
        return []
    wants_twin = kind_of(path) == "cuda" and len(model.paths) == 1
    twin = model_for(rocm_twin(path), entries, any_kind=False) if wants_twin else None
    return [(path, model), *([(rocm_twin(path), twin)] if twin else [])]
