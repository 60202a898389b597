"""Writes the script that shows one difference. It needs only torch and the two builds."""

from __future__ import annotations

import inspect
import re
from pathlib import Path

import torch
from jinja2 import Environment, PackageLoader, StrictUndefined

from migrator.core.verification import Difference
from migrator.output.report.escape import one_line
from migrator.verify.child import stand_ins, tracers
from migrator.verify.replay import Case, Replay
from migrator.verify.schemas import determinism_flag
from migrator.verify.variants import GRADIENTS, Mode, has_stand_ins


def write_script(folder: Path, old: Replay, new: Replay, case: Case, found: Difference) -> str:
    is_of_gradient = case.variant.tool and re.match("gradient of|the backward", found.after)
    call, variant = case.call, GRADIENTS if is_of_gradient else case.variant
    path = folder / (re.sub(r"\W+", "_", f"{call.target} {call.backend} {found.aspect}") + ".py")
    path.with_suffix(".pt").write_bytes(variant.inputs(call).to_bytes())
    if has_stand_ins(call):
        path.with_suffix(".setup").write_bytes(call.setup)
    environment = Environment(
        loader=PackageLoader("migrator.verify"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(repr=repr, one_line=one_line)
    schema = new.inventory.schemas.get(call.target)
    text = environment.get_template("reproduce.py.j2").render(
        call=call,
        found=found,
        builds={side.build.name: _how_to_load(side) for side in (old, new)},
        function=_expression(call.target),
        flag=schema and determinism_flag(call.parameters, torch._C.parse_schema(schema)),
        stand_ins=inspect.getsource(stand_ins) if has_stand_ins(call) else "",
        tool=case.variant.tool,
        tracers=inspect.getsource(tracers),
        mode=variant.mode,
        Mode=Mode,
    )
    path.write_text(text, encoding="utf-8")
    return str(path)


def _how_to_load(side: Replay) -> tuple[list[str], list[str], list[str]]:
    paths = list(map(str, side.build.import_roots))
    return paths, side.inventory.modules, side.inventory.libraries


def _expression(target: str) -> str:
    if "::" not in target:
        return f"pkgutil.resolve_name({target!r})"
    return f"operator.attrgetter({target.replace('::', '.')!r})(torch.ops)"
