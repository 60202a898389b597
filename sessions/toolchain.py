"""What this machine can build and run."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# Without a GPU to ask, build for one architecture: each more costs as much again.
DEFAULT_ARCHITECTURE = "9.0"

_PROBE = """
import json, torch
gpu = torch.cuda.is_available()
print(json.dumps({
    "torch": torch.__version__,
    "platform": "rocm" if torch.version.hip else "cuda" if torch.version.cuda else "cpu",
    "gpu": torch.cuda.get_device_name() if gpu else None,
    "architecture": "%d.%d" % torch.cuda.get_device_capability() if gpu else None,
}))
"""


@dataclass(frozen=True)
class Machine:
    torch: str
    platform: str
    """What torch was built for: cpu, cuda or rocm."""
    gpu: str | None
    architecture: str | None


@functools.cache
def machine():
    """Ask torch in a child process, so that nox holds neither its memory nor a GPU context."""
    return Machine(**json.loads(subprocess.check_output([sys.executable, "-c", _PROBE])))


@functools.cache
def cuda_home():
    """The toolkit's root, or None. nvcc is asked, since the one on PATH may be a wrapper."""
    if "CUDA_HOME" in os.environ:
        return Path(os.environ["CUDA_HOME"])
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if nvcc is None:
        return None
    steps = subprocess.run(
        [nvcc, "--dryrun", "-E", "-x", "cu", os.devnull], capture_output=True, text=True, check=True
    )
    top = re.search(r"^#\$ TOP=(.+)$", steps.stderr, re.MULTILINE)
    return Path(top[1]).resolve() if top else Path(nvcc).resolve().parents[1]


def builds_cuda():
    return machine().platform == "cuda" and cuda_home() is not None


def build_environment():
    """The variables that torch's extension build reads."""
    if not builds_cuda():
        return {}
    architecture = machine().architecture or DEFAULT_ARCHITECTURE
    return {
        "CUDA_HOME": str(cuda_home()),
        "TORCH_CUDA_ARCH_LIST": os.environ.get("TORCH_CUDA_ARCH_LIST", architecture),
    }
