"""Asks the device for the warp size where host code reads `C10_WARP_SIZE`.

On ROCm that macro calls a function of ATen's from host code, so the library would not be stable.
With CUDA the new macro is still the constant 32. Device code keeps the old one.

Before:

    lanes<<<1, C10_WARP_SIZE + LANE(0)>>>(...);

After:

    lanes<<<1, STABLE_COMPAT_WARP_SIZE + LANE(0)>>>(...);
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Finding, Helper, Macro, Unit, fix, on_macro, replace

# A macro of the project may be used on either side, so the function has an overload for each.
_HELPER = Helper(
    "any_warp_size",
    """\
#if defined(USE_ROCM) && __has_include(<hip/hip_runtime.h>)
// C10_WARP_SIZE, without the ATen function that it calls from host code on ROCm.
inline int any_warp_size() {
  return stable_compat::warp_size();
}
#if defined(__HIPCC__)
__device__ constexpr int any_warp_size() {
  return C10_WARP_SIZE;
}
#endif
#define STABLE_COMPAT_WARP_SIZE (stable_compat::any_warp_size())
#else
#define STABLE_COMPAT_WARP_SIZE C10_WARP_SIZE
#endif
""",
)
_ON_DEVICE = {"__global__", "__device__", "C10_DEVICE"}
_ON_HOST = {"__host__", "C10_HOST", "C10_HOST_DEVICE"}


@on_macro("C10_WARP_SIZE")
def host_warp_size(macro: Macro, unit: Unit) -> Iterator[Finding]:
    if macro.name not in unit.defines and (macro.define or _is_in_host_code(macro, unit)):
        yield fix(replace(macro.anchor, "STABLE_COMPAT_WARP_SIZE"), helpers=[_HELPER])


def _is_in_host_code(macro: Macro, unit: Unit) -> bool:
    """True unless the use is in a directive, or the declaration that holds it is for the device."""
    source = unit.source(macro.anchor.path)
    if source.directive_at(macro.anchor.start):
        return False
    run, index = source.locate(macro.anchor.start)
    enclosing: set[str] = set()  # the words that lead up to each enclosing brace, and to the use
    in_head = True
    while (index := index - 1) >= 0:
        word = run.text(index)
        if word == "}" and index in run.partner:
            index, in_head = run.partner[index], False
        elif word in ("{", ";"):
            in_head = word == "{"
        elif in_head:
            enclosing.add(word)
    return bool(enclosing & _ON_HOST) or not enclosing & _ON_DEVICE
