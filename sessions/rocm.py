"""The ported CUDA sources as a ROCm build sees them."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import nox

from sessions.builds import python, run_op_tests, stage
from sessions.toolchain import machine

# The call that torch's CUDAExtension makes on ROCm.
_HIPIFY = """
import os, sys
from torch.utils.hipify.hipify_python import hipify
here = os.getcwd()
hipify(project_directory=here, output_directory=here, includes=[os.path.join(here, "*")],
       extra_files=sys.argv[1:], show_progress=False, is_pytorch_extension=True,
       hipify_extra_files_only=True)
"""

_ROCM_MACROS = [
    "USE_ROCM=1",
    "__HIPCC__=1",
    "__HIP_PLATFORM_AMD__=1",
    "TORCH_FEATURE_VERSION=TORCH_TARGET_VERSION",
]

# torch's own names (aoti_torch_get_current_cuda_stream, STD_CUDA_CHECK) exist on ROCm too.
_CUDA_ONLY = re.compile(
    r"<(?:cuda|cub/|nv)[\w/.]*>|<<<|\b(?:cu(?:da|blas|sparse|dnn)?[A-Z]\w*|_*nv_\w+|asm)\b"
)
_SYSTEM_INCLUDE = re.compile(r'#\s*include\s*(?=<|"hip/)')
_STRING = re.compile(r'"(?:\\.|[^"\\])*"')


def _cuda_only_names(source, device_pass):
    """What is left after preprocessing for ROCm, in the source and in the project's headers."""
    macros = [*_ROCM_MACROS, *(["__HIP_DEVICE_COMPILE__=1"] if device_pass else [])]
    compiler = os.environ.get("CXX", "c++")
    command = [compiler, "-E", "-P", "-w", "-x", "c++", *(f"-D{m}" for m in macros), source]
    return set(_CUDA_ONLY.findall(_STRING.sub("", subprocess.check_output(command, text=True))))


def _leftovers(source):
    return sorted(_cuda_only_names(source, False) | _cuda_only_names(source, True))


def _defuse_system_includes(folder):
    """Turn `#include <x>` into plain text, since ROCm's headers need not be installed."""
    for path in folder.rglob("*"):
        if path.is_file():
            path.write_text(_SYSTEM_INCLUDE.sub("include ", path.read_text()))


@nox.session(python=False)
def rocm(session):
    """Hipify the ported CUDA sources and look for CUDA-only code. With ROCm, build and test."""
    with tempfile.TemporaryDirectory() as scratch:
        project = stage("stable", Path(scratch).resolve())
        sources = sorted(project.glob("csrc/cuda/*.cu"))
        if not sources:
            session.error("ops/stable has no CUDA sources")
        with session.chdir(project):
            python(session, "-c", _HIPIFY, *sources, silent=True, log=False)
        _defuse_system_includes(project / "csrc")
        for source in sources:
            if not _leftovers(source):
                session.error(f"The check sees no CUDA in {source.name} even before hipify")
            if left := _leftovers(project / "csrc" / "hip" / f"{source.stem}.hip"):
                session.error(f"{source.name} is still CUDA-only after hipify: {', '.join(left)}")
    session.log(f"Hipified {len(sources)} sources; nothing CUDA-only is left")
    if machine().platform == "rocm" and machine().gpu:
        run_op_tests(session, "cuda")
        session.log(f"Ran both forms on {machine().gpu} with torch {machine().torch}")
    else:
        session.log("No ROCm build of torch with a GPU here: compiled nothing and ran nothing")
