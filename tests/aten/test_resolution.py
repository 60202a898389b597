"""Every function that ATen's headers declare for an op resolves to that op's schema."""

import re

import pytest
from clang.cindex import CursorKind, Index, TranslationUnit

from migrator.cpp.parse.toolchain import find_toolchain
from migrator.cpp.typed.types import Type
from migrator_rules.aten.ops.form import resolve
from tests.aten.samples import CATALOG

pytestmark = pytest.mark.xdist_group("resolution")


def declarations():
    """Each with the schema that the header's own comment gives for it."""
    unit = Index.create().parse(
        "ops.cpp",
        args=find_toolchain().arguments("c++"),
        unsaved_files=[("ops.cpp", "#include <ATen/Functions.h>\n")],
        options=TranslationUnit.PARSE_SKIP_FUNCTION_BODIES,
    )
    lines = {}
    for namespace in unit.cursor.get_children():
        for cursor in namespace.get_children() if namespace.spelling == "at" else ():
            if cursor.kind in (CursorKind.FUNCTION_DECL, CursorKind.CXX_METHOD):
                place = cursor.location
                if place.file.name not in lines:
                    with open(place.file.name, encoding="utf-8") as header:
                        lines[place.file.name] = header.readlines()
                if found := re.match(
                    r"// aten::([\w.]+)\(", lines[place.file.name][place.line - 2]
                ):
                    yield found[1], cursor


@pytest.fixture(scope="module")
def resolved():
    def form(cursor):
        parameters = [
            (argument.spelling, Type(argument.type).name) for argument in cursor.get_arguments()
        ]
        is_method = cursor.kind == CursorKind.CXX_METHOD
        return resolve(CATALOG, cursor.spelling, parameters, is_method=is_method)

    public = (
        declaration
        for declaration in declarations()
        if not declaration[1].spelling.startswith("__dispatch")
    )
    return [(key, cursor, form(cursor)) for key, cursor in public]


def test_each_declaration_resolves_to_its_own_schema(resolved):
    assert len(resolved) > 5000
    wrong = {key for key, _, form in resolved if not form or form.schema.key != key}
    assert wrong == set()


def test_a_wrapper_has_a_default_wherever_aten_has_one(resolved):
    def optional(cursor):
        tokens = {argument.spelling: argument.get_tokens() for argument in cursor.get_arguments()}
        return {name for name in tokens if any(token.spelling == "=" for token in tokens[name])}

    missing = {
        key
        for key, cursor, form in resolved
        if form
        and optional(cursor)
        - {parameter.name for parameter in form.parameters if parameter.default}
    }
    assert missing == set()
