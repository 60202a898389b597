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


def hipified_name(path: str) -> str:
    """The name that torch's hipify gives to its copy of a CUDA source."""
    folder, name = posixpath.split(path)
    stem, suffix = posixpath.splitext(name)
    new_folder, new_stem = (x.replace("cuda", "hip").replace("CUDA", "HIP") for x in (folder, stem))
    if suffix != ".cu" and (new_folder, new_stem) == (folder, stem):
        new_stem += "_hip"
    return posixpath.join(new_folder, new_stem + (".hip" if suffix == ".cu" else suffix))


def in_order(path: str) -> tuple[str, int, int, str]:
    """A sort key that keeps an op's files together, whichever backend is ported first."""
    stem = _ROLE.sub("", posixpath.splitext(posixpath.basename(path))[0])
    return stem, _KINDS.index(kind_of(path)), path.count("/"), path


class Entry(NamedTuple, Generic[_T]):
    """An item of a list. It names a source, a CUDA source's hipified copy, or both."""

    text: str
    paths: tuple[str, ...]  # in the project
    base: str  # the folder that its text leaves out, with its `/`
    place: _T

    def can_name(self, path: str) -> bool:
        return path.startswith(self.base)

    def naming(self, path: str) -> str:
        """Text like this entry's, for another file."""

        def renamed(found: re.Match[str]) -> str:
            is_hipified = kind_of(_spelled(found)) == "hip" and kind_of(path) != "hip"
            tail = path.removeprefix(self.base)
            tail = hipified_name(tail) if is_hipified else tail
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
    """None unless the text names a source of the project, or the hipified copy of one."""
    tails = sorted(map(_spelled, _PATH.finditer(text)), key=lambda x: kind_of(x) == "hip")
    if not tails or "*" in tails[0] or len({kind_of(tail) for tail in tails}) < len(tails):
        return None
    hipified = (
        [hipified_name(x) for x in sources if kind_of(x) == "cuda"] if "hip" in tails[0] else []
    )
    named = [path for path in (*sources, *hipified) if f"/{path}".endswith(f"/{tails[0]}")]
    if not named:
        return None
    base = min(named, key=len).removesuffix(tails[0])
    return Entry(text, tuple(base + tail for tail in tails), base, place)


def model_for(path: str, entries: Sequence[Entry[_T]], any_kind: bool) -> Entry[_T] | None:
    """The last entry for such a file. A list that only marks files may take one of any kind."""
    usable = [listed for listed in entries if listed.can_name(path)]
    kinds = [kind_of(path), *(["host"] if any_kind else [])]
    alike = (x for kind in kinds for x in reversed(usable) if kind_of(x.paths[0]) == kind)
    return next(alike, None)


def follows(path: str, neighbours: Iterable[Entry[_T]]) -> Entry[_T]:
    """The entry to go after: the last that sorts earlier, or else the first.

    A list then ends up the same in whichever order files join it, even if it was not sorted.
    """
    first, *rest = neighbours
    return [first, *(listed for listed in rest if in_order(listed.paths[0]) <= in_order(path))][-1]


def additions(
    path: str, entries: Sequence[Entry[_T]], any_kind: bool
) -> list[tuple[str, Entry[_T]]]:
    """The file and, if the list names such copies, its hipified copy; each with a model entry."""
    listed = {named for entry in entries for named in entry.paths}
    model = None if path in listed else model_for(path, entries, any_kind)
    if model is None:
        return []
    wants_copy = kind_of(path) == "cuda" and len(model.paths) == 1
    copy_model = model_for(hipified_name(path), entries, any_kind=False) if wants_copy else None
    return [(path, model), *([(hipified_name(path), copy_model)] if copy_model else [])]
