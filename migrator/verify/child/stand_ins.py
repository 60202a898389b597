"""Replays arguments that torch.save cannot store: enums, NumPy arrays and bound C++ objects.

A recording holds a marked string in place of each. This file imports nothing of migrate's, since
the scripts that show a difference hold a copy of it.
"""

import contextlib
import io
import json
import pkgutil
from collections.abc import Callable
from typing import Any

import torch

MARK = "\0"
ENUM = f"{MARK}enum "  # then its full name
ARRAY = f"{MARK}array "  # then [dtype, shape, values] as JSON
OBJECT = f"{MARK}object "  # then [the step that returned it, its place in that result] as JSON


def restored(value: Any, results: dict[int, Any]) -> Any:
    if isinstance(value, dict):
        return {key: restored(item, results) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(restored(item, results) for item in value)
    if not isinstance(value, str) or not value.startswith(MARK):
        return value
    detail = value.partition(" ")[2]
    if value.startswith(ENUM):
        return pkgutil.resolve_name(detail)
    if value.startswith(ARRAY):
        dtype, shape, values = json.loads(detail)
        return pkgutil.resolve_name("numpy.array")(values, dtype).reshape(shape)
    step, *place = json.loads(detail)
    found = results[step]
    for key in place:
        found = found[key]
    return found


class WithStandIns:
    """Makes the objects afresh for each call, by repeating the steps of the setup."""

    def __init__(self, function: Callable[..., Any], setup: bytes) -> None:
        self._function, self._setup = function, setup
        self.objects: dict[str, Any] = {}  # those among the last call's own arguments

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        results: dict[int, Any] = {}
        steps = torch.load(io.BytesIO(self._setup), weights_only=True) if self._setup else []
        for step, target, arguments, had_raised in steps:
            step_args, step_kwargs = restored(arguments, results)
            with contextlib.suppress(Exception) if had_raised else contextlib.nullcontext():
                results[step] = pkgutil.resolve_name(target)(*step_args, **step_kwargs)
        given, keywords = restored((args, kwargs), results)
        marked = (at for at, x in enumerate(args) if isinstance(x, str) and x.startswith(OBJECT))
        self.objects = {f"argument {at}": given[at] for at in marked}
        return self._function(*given, **keywords)
