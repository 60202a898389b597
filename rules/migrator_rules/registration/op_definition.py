"""Splits a definition that brings its own kernel, and writes out the schema that torch inferred.

The kernel stays a catch-all, so it serves every device and keeps gradients through its ATen calls.
Tags need a target of 2.12, and `set_python_module` 2.13. Below that, `set_python_module` and
`pt2_compliant_tag`, which only feed checks, are removed and reported, and any other tag blocks.

Before:

    m.def("inferred", &same);

After:

    m.def("inferred(Tensor _0) -> Tensor");
    m.impl("inferred", TORCH_BOX(&same));
"""

from __future__ import annotations

from collections.abc import Iterator

from migrator.api import (
    Call,
    CannotPort,
    Finding,
    Name,
    Node,
    Unit,
    change,
    fix,
    keep,
    on_call,
    on_name,
    remove,
    replace,
    span_of,
)
from migrator_rules.registration.boundary import refusing
from migrator_rules.registration.definitions import Definition, define, is_stamped
from migrator_rules.registration.dispatch_keys import library_for, meta_caveat, split_key
from migrator_rules.registration.kernels import kernel_of

_TAG = "torch::headeronly::Tag"
_ADVISORY_TAG = "pt2_compliant_tag"


@on_call("torch::Library::def")
@refusing
def op_definition(call: Call, unit: Unit) -> Iterator[Finding]:
    first, *rest = call.args
    tags = rest.pop() if rest and rest[-1].type.name.endswith("::Tag>") else None
    if tags and not unit.surface.has(_TAG):
        yield from _drop(tags, call)
        if not rest:
            yield fix(remove(span_of(first).after.through(span_of(tags))))
        tags = None
    if not rest:
        yield keep(call)
        return
    key, argument = split_key(rest)
    in_place = not is_stamped(call, unit)
    definition = Definition.of(first, kernel_of(argument, unit), in_place=in_place)
    if tags:
        definition = definition._replace(tags=f"{tags}")
    yield define(call, unit, definition, library_for(key, call, definition.name, unit))
    yield from meta_caveat(key, call)
    yield from definition.differences(span_of(call.anchor or call), unit)


def _drop(tags: Node, call: Call) -> Iterator[Finding]:
    named = {node.name for node in tags.walk() if node.kind == "DECL_REF_EXPR"}
    if needed := sorted(named - {_ADVISORY_TAG}):
        raise CannotPort(
            f"an op's tags ({', '.join(needed)}) need the stable ABI of torch 2.12",
            "Pass --target 2.12, or define the op in Python with torch.library.define.",
        )
    if named:
        text = f"{_ADVISORY_TAG} is removed from an op's definition; --target 2.12 keeps it"
        yield change(call.anchor or call, text)


@on_name("Tag", "Tag::*")
def tag(name: Name, unit: Unit) -> Iterator[Finding]:
    if unit.surface.has(_TAG):
        yield fix(replace(name.prefix(2), _TAG))


@on_call("torch::schema")
def parsed_schema(call: Call, unit: Unit) -> Iterator[Finding]:
    kinds = [argument.bare.name for argument in call.args[1:]]
    if kinds in ([], ["FROM_SCHEMA"]):
        yield fix(replace(call, f"{call.args[0]}"))


@on_call("torch::Library::set_python_module", "torch::Library::impl_abstract_pystub")
def python_module(call: Call, unit: Unit) -> Iterator[Finding]:
    anchor = span_of(call.anchor or call)
    if unit.surface.has("torch_library_set_python_module"):
        is_old_name = call.name != "set_python_module"
        yield fix(replace(anchor, "set_python_module")) if is_old_name else keep(call)
        return
    is_alone = call.receiver and call.receiver.bare.kind == "DECL_REF_EXPR"
    statement = call.node.statement if is_alone else None
    yield fix(remove(statement) if statement else replace(call, f"{call.receiver}"))
    yield change(
        anchor,
        "set_python_module is removed, so torch no longer names the module to import when an op "
        "lacks its fake kernel; --target 2.13 keeps it",
    )
