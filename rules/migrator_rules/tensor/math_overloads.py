"""Keeps each math call on the overload that it had.

ATen's headers bring `<stdlib.h>`, and Python's bring `<math.h>`. Without them, `abs(0.5)` is the
integer function and `exp(0.5f)` the double one, and the file still compiles. ATen's own overloads
for complex and 16-bit floats become helpers.

Before:

    #include <ATen/ATen.h>
    return abs(x);
    return root * std::exp(z).real();

After:

    #include <stdlib.h>
    return abs(x);
    return root * stable_compat::math_exp(z).real();
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import Call, Finding, Helper, Unit, fix, on_call, replace, span_of

_C_HEADERS = {"cmath": "<math.h>", "std_abs.h": "<stdlib.h>", "math.h": "<math.h>"}
_ATEN_MATH = ("complex_math.h", "BFloat16-math.h", "c10/util/complex.h")
_HELPER = """\
// std::{name} for any number: a 16-bit float goes through float, and a complex
// one through the standard library's type, or Thrust's in device code.
template <typename T, typename... Rest>
C10_HOST_DEVICE auto math_{name}(const T& x, const Rest&... rest) {{
  return stable_compat::math_result<T>(
      [](const auto&... each) {{
        using std::{name};
        return {name}(each...);
      }}(stable_compat::math_operand(x), stable_compat::math_operand(rest)...));
}}
"""


@on_call("std::*")
def standard_overload(call: Call, unit: Unit) -> Iterator[Finding]:
    header = _C_HEADERS.get(call.callee.file.rpartition("/")[2])
    if header and unit.language != "cuda" and call.name_span:
        if not unit.text(call.name_span).startswith("std"):
            yield fix(at=call, includes=[header])


@on_call("abs")
def integer_abs(call: Call, unit: Unit) -> Iterator[Finding]:
    """Under GCC, ATen brings the other overloads by a path that clang does not take."""
    if not call.callee.in_project and unit.language != "cuda":
        yield fix(at=call, includes=["<stdlib.h>"])


@on_call("std::*", "c10::*", "c10_complex_math::*")
def aten_overload(call: Call, unit: Unit) -> Iterator[Finding]:
    file = call.callee.file
    # Newer releases have these in a header-only file, where an older target would not find them.
    is_moved = file.endswith("headeronly/util/complex.h") and call.qualified.startswith("std::")
    if (is_moved or file.endswith(_ATEN_MATH)) and call.form == "function":
        helper = Helper(f"math_{call.name}", _HELPER.format(name=call.name))
        edit = replace(span_of(call.name_span or call), f"stable_compat::{helper.name}")
        yield fix(edit, helpers=[helper], preference=1)
