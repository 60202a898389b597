"""Makes a generated CUDA header work on ROCm whether or not torch's hipify rewrites it.

`cpp_extension.load`, and build scripts that call hipify themselves, rewrite the sources and leave
this header alone. hipify turns `USE_CUDA` into `USE_ROCM`, which switches the added lines off in a
header that it does rewrite.
"""

from __future__ import annotations

import re

from migrator.cpp.lex.tokens import bare_code

_COMMENT = "// HIP's names, for a ROCm build that hipifies sources and not this header.\n"
ADAPTER = re.compile(r"// HIP's names, for a ROCm build.*?^#endif // ROCm\n", re.S | re.M)
# torch's own headers include those of the half types.
_HIP_HEADERS = {
    "cuda.h": "hip/hip_runtime.h",
    "cuda_runtime.h": "hip/hip_runtime.h",
    "cuda_runtime_api.h": "hip/hip_runtime_api.h",
    "cublas_v2.h": "hipblas/hipblas.h",
    "cusparse.h": "hipsparse/hipsparse.h",
}
_CUDA_NAME = re.compile(r"\b(?:cuda|cublas|cusparse)[A-Z]\w*|\bCU(?:BLAS|SPARSE)_\w+")
_IRREGULAR = {"cudaDeviceProp": "hipDeviceProp_t", "cublasGetStatusName": "hipblasStatusToString"}
_WITH_HEADER = re.compile(r"defined\(USE_CUDA\) && __has_include\(<([\w.]+)>\)|defined\(USE_CUDA\)")


def hip_name(name: str) -> str:
    regular = re.sub("^CU", "HIP", re.sub("^cu(da)?", "hip", name))
    return _IRREGULAR.get(name, regular)


def with_rocm_conditions(code: str) -> str:
    """The code with each test for CUDA widened to ROCm."""

    def widened(test: re.Match[str]) -> str:
        if header := _HIP_HEADERS.get(test[1] or ""):
            return f"(({test[0]}) || \\\n     (defined(USE_ROCM) && __has_include(<{header}>)))"
        return test[0] if test[1] else "(defined(USE_CUDA) || defined(USE_ROCM))"

    either = "#if defined(USE_CUDA) || defined(USE_ROCM)\n"
    return _WITH_HEADER.sub(widened, code).replace("#ifdef USE_CUDA\n", either)


def adapter(code: str, headers: set[str]) -> str:
    """The lines that give the CUDA headers and names of the code their HIP meaning."""
    hip_headers = sorted({_HIP_HEADERS[name] for name in headers & _HIP_HEADERS.keys()})
    lines = [f"#if __has_include(<{name}>)\n#include <{name}>\n#endif\n" for name in hip_headers]
    names = sorted(set(_CUDA_NAME.findall(bare_code(code))))
    lines += [f"#define {name} {hip_name(name)}\n" for name in names]
    condition = "#if defined(USE_ROCM) && !defined(USE_CUDA)\n"
    return f"{_COMMENT}{condition}{''.join(lines)}#endif // ROCm\n" if lines else ""
