"""Joining `.metal` files, rewriting a shader for macros, and editing the build: text alone."""

import textwrap

import pytest

from migrator.api import CannotPort
from migrator.api.metal import build_step, combine, read_shader, specializable


def test_files_that_give_one_name_two_meanings_are_joined():
    first = "#define N 4\nstruct P { int a; };\nkernel void one(constant P& p) { int x[N]; }\n"
    second = "struct P { float a; };\nkernel void two(constant P& p) { int N = 1; }\n"
    joined = combine({"a.metal": first, "b.metal": second}, ["one", "two"])
    assert read_shader(joined).kernels == ["one", "two"]
    assert "int x[N_1]" in joined and "int N = 1" in joined
    assert "void one(constant P& p)" in joined and "void two(constant P_2& p)" in joined


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        ("kernel void one() { int differs; }", "disagree on `one`"),
        ('#include "absent.h"\nkernel void two() {}', "includes absent.h"),
        ("float linked(float);\nkernel void two() { linked(1); }", "calls `linked`"),
    ],
)
def test_files_that_cannot_be_one_source_are_refused(other, reason):
    with pytest.raises(CannotPort, match=reason):
        combine({"a.metal": "kernel void one() {}\n", "b.metal": other + "\n"}, ["one", "two"])


def test_a_parameter_that_a_constant_decides_is_always_there():
    shader = specializable(
        "constant bool biased [[function_constant(BASE + 1)]];\n"
        "kernel void f(device float* b [[buffer(0), function_constant(biased)]]) {}\n"
    )
    assert "biased = FUNCTION_CONSTANT(bool, BASE + 1);" in shader
    assert "device float* b [[buffer(0)]])" in shader


def test_the_comments_around_a_threadgroup_parameter_stay():
    shader = specializable(
        "kernel void f(device float* y, // out\n"
        "              threadgroup float4& total [[threadgroup(2)]] /* shared */) {\n"
        "  y[0] = total.x;\n}\n"
    )
    assert "device float* y // out\n" in shader and "/* shared */) {" in shader
    assert "THREADGROUP_BYTES(2)" in shader
    assert "threadgroup float4& total = *(threadgroup float4*)threadgroup_memory_0;" in shader


@pytest.mark.parametrize(
    ("shader", "reason"),
    [
        ("#define ARGS threadgroup int* p [[threadgroup(0)]]\nkernel void f(ARGS) {}", "a macro"),
        ("struct S { int a [[function_constant(on)]]; };", "not declared as"),
        (
            "kernel void f(device int* a [[buffer(0), function_constant(on)]],"
            " device half* b [[buffer(0), function_constant(off)]]) {}",
            "one buffer index",
        ),
    ],
)
def test_a_shader_that_macros_cannot_specialize_is_refused(shader, reason):
    with pytest.raises(CannotPort, match=reason):
        specializable(shader)


def test_a_step_inside_a_build_command_goes_with_what_served_it():
    script = """\
        import os
        import subprocess

        class Build(build_ext):
            def build_extensions(self):
                print("Compiling Metal kernels")
                folder = os.path.join("src", "native")
                try:
                    for name in os.listdir(folder):
                        subprocess.check_call(["xcrun", "metal", "-c", name])
                except OSError:
                    raise SystemExit("no Xcode")
                super().build_extensions()

        setup(package_data={"p": ["*.metallib"]}, version=os.environ["V"])
        """
    expected = """\
        import os

        class Build(build_ext):
            def build_extensions(self):
                super().build_extensions()

        setup(package_data={"p": ["*.metallib"]}, version=os.environ["V"])
        """
    assert build_step.without_metallib_step(textwrap.dedent(script)) == textwrap.dedent(expected)


def test_a_step_whose_result_the_build_uses_stays():
    script = 'out = "a.metallib"\nrun(["xcrun", "metal", "-o", out])\nsetup(data_files=[out])\n'
    with pytest.raises(CannotPort, match="line 3 uses"):
        build_step.without_metallib_step(script)


def test_only_the_metal_compilers_own_macros_count():
    assert build_step.passes_macros(
        'run(["xcrun", "-sdk", "macosx", "metal", "-DWIDE", "a.metal"])'
    )
    assert not build_step.passes_macros('run(["xcrun", "metal", "a.metal"])\nflags = ["-DWIDE"]')
