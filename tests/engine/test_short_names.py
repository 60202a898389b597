"""Short names for torch's types: where they are declared, and what keeps the full name."""

import pytest

from migrator.engine.compose.layout import tidied
from migrator.engine.compose.namesakes import declares
from tests import harness

ATEN = "#include <ATen/ATen.h>\n"
THRICE = "at::Tensor blend(const at::Tensor& a, const at::Tensor& b);\n"
SHORT = "Tensor blend(const Tensor& a, const Tensor& b);\n"
LONG = SHORT.replace("Tensor", "torch::stable::Tensor")
USING = "using torch::stable::Tensor;\n"
ONCE = "bool is_empty(const at::Tensor& x);\n"
OWN = '#include "own.h"\n'

# Each case has a source, a header, and a piece of what the source becomes.
CASES = {
    "after_includes": (f"{ATEN}\n// Blends.\n{THRICE}", "", f"\n\n{USING}\n// Blends.\n{SHORT}"),
    "namespace": (f"{ATEN}namespace a::b {{\n{THRICE}}}\n", "", f"b {{\n\n{USING}\n{SHORT}"),
    "two_namespaces": (
        f"{ATEN}\nnamespace a {{\n{THRICE}}}\nnamespace b {{\n{ONCE}}}\n",
        "",
        f"{USING}\nnamespace a {{\n{SHORT}",
    ),
    "outside_a_branch": (
        f"{ATEN}\n#ifdef NDEBUG\nnamespace a {{\n{THRICE}}}\n#endif\n",
        "",
        f"{USING}\n#ifdef NDEBUG",
    ),
    "opened_namespace": (f"{ATEN}\nusing namespace at;\n\n{SHORT}", "", f"{USING}\n{SHORT}"),
    "seldom": (ATEN + ONCE, "", "const torch::stable::Tensor& x"),
    "own_declaration": (f"{ATEN}using at::Tensor;\n{ONCE}", "", "(const Tensor& x)"),
    "headers_declaration": (OWN + ONCE, f"{ATEN}using at::Tensor;\n", "(const Tensor& x)"),
    "declared_in_one_branch": (
        f"{ATEN}#ifndef NDEBUG\n{OWN}#endif\n{ONCE}",
        f"{ATEN}using at::Tensor;\n",
        "const torch::stable::Tensor& x",
    ),
    "declared_elsewhere": (
        f"{ATEN}namespace a {{\nusing at::Tensor;\n}}\n{ONCE}",
        "",
        "const torch::stable::Tensor& x",
    ),
    "own_tensor": (ATEN + OWN + THRICE, "namespace own { struct Tensor; }\n", LONG),
    "template_parameter": (f"{ATEN}template <class Tensor> void f(Tensor);\n{THRICE}", "", LONG),
    "library_namespace": (f"{ATEN}using namespace __gnu_cxx;\n{THRICE}", "", LONG),
    "library_base": (f"{ATEN}#include <library.h>\nstruct Own : Base {{\n{THRICE}}};\n", "", LONG),
    "does_not_compile": (f"{ATEN}struct Own {{\nint rank, Tensor;\n{THRICE}}};\n", "", LONG),
    "method": (
        f"{ATEN}using at::Half;\nstruct Own {{\n  float Half(float);\n"
        "  float rounded(float x) { return at::Half(x); }\n};\n",
        "",
        "return torch::headeronly::Half(x);",
    ),
    "hidden_function": (
        f"{ATEN}{OWN}namespace b {{\nat::Half f(at::Half, at::Half) {{ return Half(1); }}\n}}\n",
        f"{ATEN}float Half(float);\nnamespace a {{\nusing at::Half;\n}}\n",
        "torch::headeronly::Half f(",
    ),
}
LIBRARY = {"library.h": "struct Base { using Tensor = int; };\n"}


@pytest.mark.parametrize("case", CASES)
def test_a_source(tmp_path, case):
    source, header, expected = CASES[case]
    library = harness.make_project(tmp_path / "library", LIBRARY)
    root = harness.make_project(tmp_path / "own", {"a.cpp": source, "own.h": header})
    harness.port_cleanly(root, flags=(f"-I{library}",) * ("library.h" in source))
    assert expected in (root / "a.cpp").read_text()


@pytest.mark.parametrize("name", ["own.h", "own.cpp"])
def test_an_included_file_gains_no_declaration(tmp_path, name):
    files = {"a.cpp": f'{ATEN}#include "{name}"\n{ONCE}', name: ATEN + THRICE}
    harness.port_cleanly(harness.make_project(tmp_path, files))
    assert LONG in (tmp_path / name).read_text()


def test_a_header_keeps_the_full_name_if_its_includer_has_a_namesake(tmp_path):
    header = f"{ATEN}using at::Tensor;\nnamespace own {{\n{THRICE}}}\n"
    source = f"namespace own {{ struct Tensor; }}\n{OWN}{ATEN}{ONCE}"
    harness.port_cleanly(harness.make_project(tmp_path, {"a.cpp": source, "own.h": header}))
    assert LONG in (tmp_path / "own.h").read_text()


@pytest.mark.parametrize(
    "code",
    [
        "struct alignas(2) Half {};",
        "class API Half final {};",
        "typedef struct {} Half;",
        "template <typename... Half> void f();",
        "enum Size { Full, Half };",
        "auto Half = [](float x) { return x / 2; };",
        "void f(float* Half);",
        "std::pair<int, int> Half(int);",
        "using other::Half;",
        "#define Half float",
    ],
)
def test_a_namesake(code):
    assert declares(code, "Half")


def test_a_use_is_no_namesake():
    code = "API Half f(const Half& a, std::pair<Half, Half>, Half) { return Half(a * Half::one); }"
    assert not declares(
        f"{code} auto g(const Half) -> Half; enum {{ kType = Type::Half }};", "Half"
    )


def test_standard_includes_join_their_group(tmp_path):
    source = f"#include <map>\n#include <tuple>\n\n{ATEN}\nstd::set<at::Tensor*> seen;\n"
    harness.port_cleanly(harness.make_project(tmp_path, {"a.cpp": source}))
    assert "<map>\n#include <set>\n#include <tuple>\n\n" in (tmp_path / "a.cpp").read_text()


def test_backslashes_keep_their_column():
    old = "#define F(x)      \\\n  CHECK(x);       \\\n  g(x)\n"
    assert tidied(old, old.replace("CHECK", "STD_CHECK")) == old.replace(
        "CHECK(x);    ", "STD_CHECK(x);"
    )


def test_an_overlong_line_breaks_between_arguments():
    first, second = f"f<int, 2>({'a' * 60})", f'g("{", " * 30}")'
    new = tidied("  y = x;\n", f"  y = add({first}, {second}); // (a, b)\n")
    assert new == f"  y = add(\n      {first},\n      {second}); // (a, b)\n"


def test_no_line_breaks_in_the_middle_of_an_operand():
    line = f"  y = f({'a' * 120}) + 1;\n"
    assert tidied("  y = x;\n", line) == line
