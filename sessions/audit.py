"""Which of torch's symbols each form of the ops needs."""

import json
import sys
from pathlib import Path

import nox

from sessions.builds import FORMS, built, library

# On a Mac the library holds the MPS ops, whose shim is newer.
FLOOR = (2, 14) if sys.platform == "darwin" else (2, 11)


def _torch_symbols(session, form):
    path = library(built(session, form))
    tool = Path(sys.executable).with_name("torch-abi-audit")
    report = json.loads(session.run(tool, "--json", path, silent=True, stderr=None))
    (entry,) = report["extensions"] + report["bundled_libs"]
    found = entry["torch"]
    session.log(
        f"ops/{form}: unstable={len(found['unstable_symbols'])}, "
        f"stable_shim={found['stable_shim_count']}, minimum torch {found['min_torch_version']}"
    )
    return found


@nox.session(python=False)
def audit(session):
    """Check with torch-abi-audit that the legacy library is unstable and the ported one is not."""
    legacy, stable = (_torch_symbols(session, form) for form in FORMS)
    if not legacy["unstable_symbols"]:
        session.error("The legacy library shows no unstable symbol, so the audit proves nothing")
    if stable["unstable_symbols"] or not stable["stable"]:
        session.error(f"The ported library is not stable: {stable['unstable_symbols']}")
    minimum = tuple(int(part) for part in stable["min_torch_version"].split(".")[:2])
    if minimum != FLOOR:
        session.error(
            f"The ported library needs torch {stable['min_torch_version']}, not its target, "
            f"for {stable['version_defining_symbols']}"
        )
