"""Describes the interface of the installed tool, by the import paths that were released.

`python -m tests.interface.describe > tests/interface/released.json` records it at a release.
"""

import argparse
import dataclasses
import importlib
import inspect
import json
import pkgutil

PUBLIC = {
    "migrator.api": None,  # None: all that the module offers
    "migrator.outcome": None,
    "migrator.request": ["Request", "BACKENDS"],
    "migrator.pipeline": ["plan", "discover"],
    "migrator.write": ["apply", "is_pending", "locked", "recover", "write_copy"],
    "migrator.report": ["render", "write_report", "check_report_path", "FORMATS"],
}


def parameters(function):
    """In order, with "?" after those that may be left out and "*" before those with no position."""
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [
        "*" * (each.kind in (each.KEYWORD_ONLY, each.VAR_POSITIONAL))
        + each.name
        + "?" * (each.default is not each.empty)
        for each in listed
    ]


def members(cls):
    own = {name for base in cls.__mro__ if "migrator" in base.__module__ for name in vars(base)}
    own.update(x.name for x in (dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()))
    return sorted(name for name in own if not name.startswith("_"))


def names():
    """Each public function, class and member, with its parameters."""
    found = {}
    for path, listed in PUBLIC.items():
        module = importlib.import_module(path)
        classes = (k for k, v in vars(module).items() if "migrator" in getattr(v, "__module__", ""))
        for name in listed or getattr(module, "__all__", None) or classes:
            value = getattr(module, name)
            found[f"{path}:{name}"] = parameters(value)
            for member in members(value) if inspect.isclass(value) else ():
                method = inspect.getattr_static(value, member, None)
                found[f"{path}:{name}.{member}"] = parameters(method) if callable(method) else []
    return found


def flags():
    from migrator.cli import COMMANDS

    found = {}
    for command in COMMANDS:
        parser = argparse.ArgumentParser()
        importlib.import_module(f"migrator.cli.{command}").configure(parser)
        found[command] = sorted(x for action in parser._actions for x in action.option_strings)
    return found


def json_fields():
    from tests.report.samples import OUTCOME

    render = importlib.import_module("migrator.report").render

    def paths(value, prefix):
        if isinstance(value, list):
            return {path for item in value for path in paths(item, prefix)}
        items = value.items() if isinstance(value, dict) else ()
        return {prefix}.union(*(paths(item, f"{prefix}.{key}") for key, item in items))

    return sorted(paths(json.loads(render(OUTCOME, "json", view="port", written=False)), ""))


def describe():
    import migrator
    from migrator.cli.config import KEYS

    modules = (each.name for each in pkgutil.walk_packages(migrator.__path__, "migrator."))
    return {
        "modules": sorted(name for name in modules if not name.endswith("__main__")),
        "names": names(),
        "flags": flags(),
        "config": sorted(KEYS),
        "rules": sorted(importlib.import_module("migrator.match.registry").load_rules()),
        "json": json_fields(),
    }


if __name__ == "__main__":
    parts = describe()
    rows = (f'"{key}": {json.dumps(value, indent=0)}' for key, value in parts.items())
    text = ",\n".join(rows).replace('",\n"', '", "').replace("[\n", "[").replace("\n]", "]")
    print(f"{{\n{text}\n}}")
