"""What the C++ rules tell the project rules about each shader."""

from __future__ import annotations

from typing import NamedTuple

from migrator.api import Span


class Move(NamedTuple):
    """A shader that a source compiles. Exactly one of `literal` and `parts` says where it is."""

    source: str
    place: Span  # in the file that holds the literal, or else in the one that compiles the shader
    patterns: tuple[str, ...]  # the kernel names that the source can ask for
    name: str = ""  # of the new variable for the shader; "" if the literal keeps its holder
    literal: str = ""  # the value of the raw string that holds all of it
    parts: tuple[tuple[str, str], ...] = ()  # its files and their texts; "" for no file
    is_copyable: bool = False  # `place` is in a header of which each source can have a ported copy
    unneeded: tuple[Span, ...] | None = None  # if that header only wraps a library: its wrappers


class UnknownShader(NamedTuple):
    """The source compiles a shader that is known only at run time."""

    source: str


class NeedsSpecializing(NamedTuple):
    """The source sets function constants or sizes threadgroup memory."""

    source: str
    place: Span


class LeftHeader(NamedTuple):
    """The source no longer includes a header that held nothing but parts of its shader."""

    source: str
    header: str


class LoadedMetallib(NamedTuple):
    source: str
    place: Span
