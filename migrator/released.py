"""Keeps the import paths of earlier releases working, now that the modules live in layers."""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

# Released packages. Their modules moved with them, unless `MODULES` says otherwise.
PACKAGES = {
    "commit": "output.commit",
    "compose": "engine.compose",
    "discover": "model",
    "discover.buildscripts": "build.scripts",
    "lex": "cpp.lex",
    "match": "cpp.typed",
    "parse": "cpp.parse",
    "pipeline": "engine.pipeline",
    "pyedit": "python.editing",
    "recheck": "engine.recheck",
    "report": "output.report",
    "shaders": "metal",
    "surface": "cpp.surface",
    "write": "output.write",
}
MODULES = {
    **{name: f"core.{name}" for name in ("cache", "errors", "outcome", "release", "request")},
    **{name: f"core.{name}" for name in ("textform", "workspace")},
    **{f"match.{name}": f"core.{name}" for name in ("finding", "lazy", "span")},
    **{f"match.{name}": f"engine.{name}" for name in ("analysis", "engine_rules", "port")},
    **{f"match.{name}": f"engine.{name}" for name in ("registry", "walker")},
    **{f"pipeline.{name}": f"engine.{name}" for name in ("draft", "floors", "graph", "planner")},
    **{f"pipeline.{name}": f"engine.{name}" for name in ("problems", "relapse", "summary")},
    "discover.build": "build.reading",
    "discover.buildinfo": "build.info",
    "engine.reading.build_conditions": "model.build_conditions",
    "parse.parser": "engine.parser",
    "parse.results": "engine.result_cache",
    "pipeline.include_placer": "engine.compose.include_placer",
    "pipeline.rechecker": "engine.recheck.rechecker",
    "pyedit.splice": "python.splice",
    "verify.results": "core.verification",
}


def _new_name(released: str) -> str | None:
    root, _, name = released.partition(".")
    package, _, module = name.rpartition(".")
    if root != __package__:
        return None
    if moved := MODULES.get(name) or PACKAGES.get(name):
        return f"{root}.{moved}"
    return f"{root}.{PACKAGES[package]}.{module}" if package in PACKAGES else None


class ReleasedPaths:
    """A finder and loader for `sys.meta_path`. Each old path gives the module's own objects."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if moved := _new_name(name):
            is_package = name.partition(".")[2] in PACKAGES
            return ModuleSpec(name, self, loader_state=moved, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python make an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        moved = import_module(module.__spec__.loader_state)
        if hasattr(module, "__path__"):
            # The new home of a package may be a plain module, which can have no submodules.
            vars(module)["__getattr__"] = partial(getattr, moved)
        else:
            sys.modules[module.__name__] = moved
