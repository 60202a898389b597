import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrator.core.errors import CannotPort, MigrateError
from migrator.cpp.lex.tokens import code_tokens, without_comments
from migrator.metal.literal import embedded_shaders, raw_string
from migrator.metal.merge import merge
from migrator.metal.shader import Shader
from tests.mps.shader_programs import programs

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def items_in(text):
    return set(re.findall(r"item\d\d", without_comments(text)))


def assert_compiles(metal):
    plain = ["-Dkernel=", "-Ddevice=", "-Dconstant=const"]
    command = ["g++", "-std=c++17", "-fsyntax-only", "-w", *plain, "-x", "c++", "-"]
    done = subprocess.run(command, input=metal, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr + metal


@seeded
@given(programs(), st.data())
def test_a_slice_keeps_exactly_what_its_kernels_reach(program, data):
    shader = Shader(program.source)
    assert set(shader.kernels) == set(program.reaches)
    chosen = data.draw(st.sets(st.sampled_from(sorted(program.reaches)), min_size=1))
    reached = set().union(*(program.reaches[kernel] for kernel in chosen))
    cut, rest = shader.slice(chosen), shader.without(chosen)

    assert items_in(cut) == reached
    assert set(Shader(cut).kernels) == chosen
    assert set(Shader(rest).kernels) == set(program.reaches) - chosen
    assert items_in(rest) >= program.names - reached
    assert all(f"about {name}" in cut for name in reached)
    assert_compiles(cut)
    assert_compiles(rest)


@seeded
@given(programs(), st.data())
def test_kernels_can_leave_in_any_order(program, data):
    whole = Shader(program.source)
    rest = whole
    for kernel in data.draw(st.permutations(whole.kernels)):
        assert rest.slice([kernel]) == whole.slice([kernel])
        rest = Shader(text := rest.without([kernel]))
    assert text == whole.without(whole.kernels)


@seeded
@given(programs())
def test_merged_slices_hold_each_helper_once(program):
    whole = Shader(program.source)
    merged = merge({kernel: whole.slice([kernel]) for kernel in whole.kernels})
    assert set(Shader(merged).kernels) == set(whole.kernels)
    assert_compiles(merged)  # a repeated definition would not


def test_merging_refuses_helpers_that_differ():
    shader = "inline int step() {{ return {}; }}\nkernel void {}(device int* o) {{ *o = step(); }}"
    with pytest.raises(MigrateError, match="disagree on `step`"):
        merge({"a.h": shader.format(1, "a"), "b.h": shader.format(2, "b")})


def test_merging_refuses_a_macro_that_would_capture_another_kernels_name():
    first = "#define n 4\nkernel void a(device int* o) { *o = n; }"
    with pytest.raises(MigrateError, match="kernel `b`"):
        merge({"a.h": first, "b.h": "kernel void b(device int* n) { *n = 1; }"})


def test_an_operator_is_kept_though_nothing_names_it():
    operator = "inline V operator+(V a, V b) { return a; }"
    shader = Shader(
        f"struct V {{ int x; }};\n{operator}\nkernel void k(device V* v) {{ *v + *v; }}"
    )
    assert operator in shader.slice(["k"])


def test_geometry_is_followed_through_macros_and_helpers():
    shader = Shader(
        "#define SYNC threadgroup_barrier(mem_flags::mem_none)\nvoid wait() { SYNC; }\n"
        "kernel void grouped() { wait(); }\n"
        "kernel void free(uint i [[thread_position_in_grid]]) { /* no threadgroup */ }"
    )
    assert shader.reads_geometry("grouped")
    assert not shader.reads_geometry("free")


def test_writable_buffers_are_told_by_index_or_by_position():
    shader = Shader(
        "kernel void a(device const float* x [[buffer(1)]], device vec<int, 2>* const y,\n"
        "  uint i [[thread_position_in_grid]], constant int& n, device atomic_int& m) {}\n"
        "kernel void b(device float* y [[buffer(1 + 2)]]) {}"
    )
    assert [index for index in range(6) if shader.may_write("a", index)] == [2, 4]
    assert shader.may_write("b", 0)


@pytest.mark.parametrize(
    "source",
    [
        "#if A\nvoid f(int a) {\n#else\nvoid f(float a) {\n#endif\n}",
        "namespace n {\nvoid f() {}",
        "".join(f"#define M{i} M{i + 1} M{i + 1}\n" for i in range(40)) + "int x = M0;",
        "template [[host_name(NAME)]] kernel void f<int>();",
    ],
    ids=["split-signature", "unclosed", "macro-bomb", "unknown-name"],
)
def test_what_cannot_be_taken_apart_is_refused(source):
    with pytest.raises(CannotPort):
        Shader(source)


FRAGMENTS = [
    *"{}()[]<>;,=#\"'\\\xe9AB1",
    *[">>", "::", "##", "//", "/*", "*/", 'R"(', ')"'],
    *["\n", "\n\n", "\n#if A\n", "\n#else\n", "\n#endif\n", "\n#define A", "\n#define B(A)"],
    *["kernel void", "template", "namespace", "struct", "enum", "host_name", "operator"],
    *["void f() {}", "int A;", "A(B)", "[[host_name(", '"k"'],
]


@settings(seeded, max_examples=1500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map(" ".join))
def test_any_text_is_refused_or_cut_without_loss(text):
    try:
        shader = Shader(text)
    except CannotPort:
        return
    assert "".join(piece.gap + piece.text for piece in shader.pieces) + shader.tail == text
    kept = [token.text for token in code_tokens(shader.without([]))]
    assert set(kept) <= {token.text for token in code_tokens(text)}


@seeded
@given(st.lists(st.sampled_from([')METAL"', ')METAL1"', ')"', "kernel", "\\", "\n", '"'])))
def test_no_shader_text_ends_its_raw_string(parts):
    source = "kernel " + "".join(parts)
    (found,) = embedded_shaders(f"const char* s = {raw_string(source, 'METAL')};")
    assert found.source == source
