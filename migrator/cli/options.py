"""The options that commands share, merged with `[tool.migrate]`. The command line wins."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

from migrator.cli.config import read_config
from migrator.core.errors import MigrateError
from migrator.core.release import Release
from migrator.core.request import BACKENDS, BINDING_FORMS, Request
from migrator.output.report import FORMATS


def add_analysis_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--backend", action="append", metavar="LIST", help="of cpu, cuda and mps (default: all)")
    add(
        "--target", metavar="2.11", help="the oldest torch to run on; a hard limit for all backends"
    )
    add("--bindings", choices=BINDING_FORMS, help="what a pybind11 module becomes (default: auto)")
    add("--fast-calls", action="store_true", help="use helpers that save a microsecond a call")
    add("--split", action="store_true", help="move blocked ops to a legacy library; port the rest")
    add("--select", action="append", metavar="RULE", help="run only these rules")
    add("--ignore", action="append", metavar="RULE", help="do not run these rules")
    add("--format", choices=FORMATS, help="how to print the result (default: text)")
    add(
        "--report", type=Path, metavar="FILE", help="also write a description, FILE.md or FILE.html"
    )
    add(
        "--jobs", "-j", type=int, metavar="N", help="files to parse at once (default: one per core)"
    )
    add("-p", dest="build_dir", metavar="BUILD_DIR", help="the folder of compile_commands.json")
    parser.epilog = "Compiler flags, such as -I and -D, go after `--`."


def _config(args: argparse.Namespace) -> dict[str, Any]:
    if not hasattr(args, "config"):
        args.config = read_config(Path(args.directory))
    config: dict[str, Any] = args.config
    return config


def setting(args: argparse.Namespace, key: str, default: Any = None) -> Any:
    given = getattr(args, key.replace("-", "_"), None)
    return _config(args).get(key, default) if given is None or given is False else given


def _path(args: argparse.Namespace, key: str) -> Path | None:
    """On the command line, relative to the current folder; in the config, to the config's."""
    if given := getattr(args, key.replace("-", "_"), None):
        return Path(given).absolute()
    return (Path(args.directory) / _config(args)[key]).absolute() if key in _config(args) else None


def _names(args: argparse.Namespace, key: str) -> tuple[str, ...]:
    return tuple(name.strip() for listed in setting(args, key, ()) for name in listed.split(","))


def out_dir(args: argparse.Namespace) -> Path | None:
    return _path(args, "out")


def output_format(args: argparse.Namespace) -> str:
    chosen: str = setting(args, "format", "text")
    if chosen not in FORMATS:
        raise MigrateError(f"there is no format {chosen!r}; choose from {', '.join(FORMATS)}")
    return chosen


def request_from(args: argparse.Namespace) -> Request:
    root = (_path(args, "project") or Path(args.directory)).resolve()
    backends = _names(args, "backend") or BACKENDS
    if unknown := set(backends) - set(BACKENDS):
        raise MigrateError(f"there is no backend {min(unknown)!r}; choose from cpu, cuda and mps")
    if setting(args, "jobs", 0) < 0:
        raise MigrateError("--jobs must not be negative")
    if (bindings := setting(args, "bindings", "auto")) not in BINDING_FORMS:
        raise MigrateError(f"there is no form {bindings!r} of bindings; choose auto, ops or pybind")
    target = setting(args, "target")
    return Request(
        root=root,
        ops=tuple(getattr(args, "names", ())),
        backends=tuple(backend for backend in BACKENDS if backend in backends),
        target=Release.parse(target) if target else None,
        shader_dir=_shader_dir(args, root),
        partial=setting(args, "partial", False),
        select=_names(args, "select"),
        ignore=_names(args, "ignore"),
        jobs=setting(args, "jobs", 0),
        build_dir=_path(args, "build-dir"),
        flags=(*_config(args).get("flags", ()), *args.flags),
        include=tuple(_config(args).get("include", ())),
        exclude=tuple(_config(args).get("exclude", ())),
        bindings=bindings,
        split=setting(args, "split", False),
        fast_calls=setting(args, "fast-calls", False),
    )


def _shader_dir(args: argparse.Namespace, root: Path) -> str | None:
    """Relative to the project, or to its copy."""
    if not (given := setting(args, "shader-dir")):
        return None
    out = out_dir(args)
    base = out.resolve() if out else root
    relative = Path(os.path.relpath((base / given).resolve(), base))
    if relative.parts[:1] == ("..",) and not out:
        raise MigrateError(f"--shader-dir {given} lies outside the project; that needs --out")
    return relative.as_posix()
