"""Every module in sessions/ adds its sessions. `nox -l` lists them.

They all run in the environment that nox itself is in, since torch is too large to install
for each. `./run nox` makes that environment.
"""

import importlib
import pkgutil
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

# Sessions run in the order in which they are defined: quick checks first, the rest by name.
FIRST = ["checks", "port"]

for name in [*FIRST, *(module.name for module in pkgutil.iter_modules([str(ROOT / "sessions")]))]:
    importlib.import_module(f"sessions.{name}")
