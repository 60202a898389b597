"""Ports c10's `LOG`, `VLOG`, `CHECK` and their kin to a small logger that writes to stderr.

It prints warnings and worse, or what `TORCH_CPP_LOG_LEVEL` asks for, and aborts on `FATAL`. Macros
of those names that come from the project or from glog are left alone. c10's variable for the level
becomes that logger's.

Before:

    LOG(WARNING) << "falling back for " << n << " rows";

After:

    STABLE_COMPAT_LOG(WARNING) << "falling back for " << n << " rows";
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from migrator.api import Finding, Macro, Unit, change, fix, is_legacy_header, on_macro, replace

_SEVERITIES = ("INFO", "WARNING", "ERROR", "FATAL")
_OTHER_LOGGER = re.compile(r"glog|logging|loguru|absl/log|easylog|g3log", re.IGNORECASE)


@on_macro("LOG", "LOG_IF", "DLOG", "VLOG", "VLOG_IF", "CHECK", "DCHECK")
def logging(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.args and macro.name not in unit.defines and _is_from_c10(macro, unit):
        yield fix(replace(macro.anchor, f"STABLE_COMPAT_{macro.name}"), helpers=["LogLine"])
        yield change(macro, "a log line names its severity, file and line, but no time or rank")


@on_macro("FLAGS_caffe2_log_level")
def log_level(macro: Macro, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(macro.anchor, "stable_compat::log_threshold()"))
    yield change(macro.anchor, "this log level is now the extension's own, and no longer torch's")


def _is_from_c10(macro: Macro, unit: Unit) -> bool:
    place = macro.anchor
    if unit.is_active(place) and not macro.define:
        return unit.tree.is_legacy(unit.tree.macro_home(place.path, place.start))
    # No parse expands this use, so its arguments and the includes have to tell.
    headers = (include.header for path in unit.files for include in unit.source(path).includes)
    if any(
        _OTHER_LOGGER.search(name)
        and not is_legacy_header(name)
        and name.rpartition("/")[2] not in _own_names(unit)
        for name in headers
    ):
        return False
    given = macro.args[0].text
    is_passed_on = macro.define is not None and given in macro.define.params
    return (
        macro.name.endswith("CHECK")
        or macro.name.startswith("V")
        or is_passed_on
        or given in _SEVERITIES
    )


def _own_names(unit: Unit) -> set[str]:
    return {path.rpartition("/")[2] for path in unit.files}
