"""Random Metal programs whose dependency graph is known, as an oracle for the slicer."""

from __future__ import annotations

from dataclasses import dataclass

from hypothesis import strategies as st

# How a helper is defined and how it is used. `@` is its name and `$` the sum of what it uses.
HELPERS = (
    ("constexpr int @() { return $; }", "@()"),
    ("template <typename T, int N = (2 > 1)>\nconstexpr T @(T a) {\n  return a + $;\n}", "@(1)"),
    ("#define @ \\\n  ($)", "@"),
    ("#define @(a, ...) (a + $)", "@(1, 2, 3)"),
    ("constant int @_first = 1, @ = $;", "@"),
    ("constant int @[2] = {1, $};", "sizeof(@)"),
    ("struct @ {\n  static constant int v = $;\n};", "@::v"),
    ("typedef struct { char c[$]; } @;", "sizeof(@)"),
    ("using @ = char[$];", "sizeof(@)"),
    ("enum { @_zero, @ = $ };", "@"),
    ("constexpr int @(int) { return $; }\nconstexpr int @(float) { return 2; }", "@(1.0f)"),
    ("constexpr int @_int() { return $; }\n#define CALL_@(T) @_##T()", "CALL_@(int)"),
    ("namespace ns {\nconstexpr int @() { return $; }\n} // namespace ns", "ns::@()"),
    ("#ifdef FAST\n#define @ 1\n#else\nconstant int @ = $;\n#endif", "@"),
    ("#define MAKE_@(n) constexpr int n() { return $; }\nMAKE_@(@)", "@()"),
    ('constexpr auto @() -> int {\n#if 1\n  return $ + sizeof("}");\n#endif\n};', "@()"),
    ("template <int N> struct @;\ntemplate <> struct @<1> { enum { v = $ }; };", "@<1>::v"),
)
# A kernel's definition, what instantiates it at the end of the shader, and its host name.
KERNELS = (
    ("kernel void @(device int* out [[buffer(0)]]) { *out = $; }", "", "@"),
    (
        "template <typename T>\nkernel void @(device T* out) { *out = $; }\n"
        '#define REGISTER_@(T) template [[host_name("@_" #T)]] kernel void @<T>(device T*)',
        "REGISTER_@(float);",
        "@_float",
    ),
    (
        "template <typename T>\n[[kernel]] void @(device T* out) { *out = $; }",
        'template [[host_name("@.int")]] [[kernel]] void @<int>(device int*);',
        "@.int",
    ),
)
COMMENTS = ("% // about @", "// about @ }\n%", "/* about @\n\n kernel void x() { */ %")
GAPS = ("\n", "\n\n", "\n  \n\n", "\n\n/*--- section ---*/\n\n")


@dataclass(frozen=True)
class Program:
    source: str
    reaches: dict[str, frozenset[str]]  # host name -> the names of all that the kernel needs
    names: frozenset[str]


@st.composite
def programs(draw: st.DrawFn) -> Program:
    text, ending = "\n#pragma once\n", ""
    helpers: list[tuple[str, frozenset[str]]] = []  # how to use it, what it reaches
    reaches: dict[str, frozenset[str]] = {}
    is_kernel = [*draw(st.lists(st.booleans(), min_size=3, max_size=10)), True, True]
    for number, kernel in enumerate(is_kernel):
        name = f"item{number:02}"
        used = draw(st.lists(st.sampled_from(helpers), max_size=3)) if helpers else []
        reach = frozenset({name}).union(*(needs for _, needs in used))
        if kernel:
            definition, instantiation, host = draw(st.sampled_from(KERNELS))
            reaches[host.replace("@", name)] = reach
            ending += f"\n{instantiation}".replace("@", name).rstrip()
        else:
            definition, use = draw(st.sampled_from(HELPERS))
            helpers.append((use.replace("@", name), reach))
        commented = draw(st.sampled_from(COMMENTS)).replace("%", definition)
        total = " + ".join(["1", *(use for use, _ in used)])
        text += draw(st.sampled_from(GAPS)) + commented.replace("@", name).replace("$", total)
    names = frozenset(f"item{number:02}" for number in range(len(is_kernel)))
    return Program(f"{text}\n{ending}\n", reaches, names)
