"""Hipifies ported CUDA code as torch does, and compiles it to LLVM's IR with clang as HIP.

The HIP runtime's headers are AMD's, as Triton ships them. `standins/hip` declares the little that
is needed of the half types, hipBLAS and Thrust. Nothing is linked or run.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

from torch.utils.cpp_extension import COMMON_HIP_FLAGS, COMMON_HIPCC_FLAGS
from torch.utils.hipify import hipify_python

from tests.harness import TORCH
from tests.shipping.cross import ZIG

SWITCH_VARIABLE = "MIGRATE_ROCM"  # set by `nox -s rocm`
WAYS = ("setup", "load")  # torch's CUDAExtension, and cpp_extension.load
_STABLE_HEADERS = ("torch/headeronly", "torch/csrc/stable", "torch/csrc/inductor/aoti_torch")
_UNSTABLE_IMPORT = re.compile(r"(?m)^declare .*@(_ZNK?(?:2at|3c10|5torch)\w+)")


def _package(name):
    return Path(importlib.util.find_spec(name).submodule_search_locations[0])


def rocm_torch_headers(folder):
    """torch's stable headers as its ROCm build ships them: with CUDA's names replaced."""
    for part in _STABLE_HEADERS:
        shutil.copytree(TORCH / "include" / part, folder / part)
    for header in folder.rglob("*.h"):
        names, text = hipify_python.RE_PYTORCH_PREPROCESSOR, header.read_text()
        header.write_text(names.sub(lambda name: hipify_python.PYTORCH_MAP[name[0]], text))
    return folder


def hipified(root, way, suffixes):
    """Hipify the project's CUDA sources in place, and return the files that ROCm would compile."""
    sources = [str(file) for file in sorted(root.rglob("*")) if file.suffix in suffixes]
    folder = root if way == "setup" else root / "build"
    folder.mkdir(exist_ok=True)
    options = {"includes": [f"{root}/*"], "hipify_extra_files_only": True} if way == "setup" else {}
    hipify_python.HIPIFY_FINAL_RESULT.clear()
    results = hipify_python.hipify(
        project_directory=str(folder),
        output_directory=str(folder),
        extra_files=sources,
        is_pytorch_extension=True,
        show_progress=False,
        **options,
    )
    return [Path(results[source].hipified_path) for source in sources]


def faults(source, torch_headers, *flags):
    """Each reason why the source would not build on ROCm, or would need ATen there."""
    resources = _package("clang") / "native/resource"
    includes = [
        resources / "include/cuda_wrappers",
        _package("triton") / "backends/amd/include",
        Path(__file__).parent / "standins/hip",
        torch_headers,
        sysconfig.get_path("include"),
    ]
    command = [ZIG, "clang", "-x", "hip", "--target=x86_64-linux-gnu", "--offload-arch=gfx942"]
    command += ["-nogpulib", "-nogpuinc", "-resource-dir", resources, "-std=c++17", "-w"]
    command += ["-include", "__clang_hip_runtime_wrapper.h", *COMMON_HIP_FLAGS, *COMMON_HIPCC_FLAGS]
    command += [word for folder in includes for word in ("-isystem", folder)]
    command += ["-DTORCH_EXTENSION_NAME=_C", *flags, "-S", "-emit-llvm", "-o", "-", source]
    environment = {name: value for name, value in os.environ.items() if name != "CPATH"}
    found = []
    for side in ("host", "device"):
        done = subprocess.run(
            [*command, f"--cuda-{side}-only"], capture_output=True, text=True, env=environment
        )
        if done.returncode:
            return [line for line in done.stderr.splitlines() if "error" in line] or [done.stderr]
        found += [f"{x} is outside the stable ABI" for x in _UNSTABLE_IMPORT.findall(done.stdout)]
    return found


def project_faults(root, way, torch_headers, *flags):
    """Of its `.cu` files, or of its host sources if it has none."""
    sources = hipified(root, way, [".cu"] if any(root.rglob("*.cu")) else [".cpp"])
    assert sources, "the project has no CUDA source"
    return "\n".join(f"{x.name}: {y}" for x in sources for y in faults(x, torch_headers, *flags))
