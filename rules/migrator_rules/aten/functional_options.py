"""Reads the options that a call of the C++ frontend writes out, as in `Options(3).stride(2)`."""

from __future__ import annotations

from migrator.api import Call, Node

MODE = "torch::enumtype::k"  # what the type of `torch::kReflect` and its kin starts with


def written_options(options: Node) -> dict[str, Node] | None:
    """Each value by the name of its setter or constructor parameter. None if they are stored."""
    settings: dict[str, Node] = {}
    link = _call_in(options)
    while link and link.form == "method" and link.receiver and len(link.args) == 1:
        settings.setdefault(link.name, link.args[0])  # the last setter wins
        link = _call_in(link.receiver)
    if not link or link.form != "constructor" or not link.qualified.startswith("torch::nn::"):
        return None
    if any(argument.type.name == link.type.name for argument in link.args):
        return None  # a copy
    given = zip(link.callee.params, link.args, strict=False)
    return {parameter.name: argument for parameter, argument in given} | settings


def _call_in(expression: Node) -> Call | None:
    node = expression.bare
    return node.children[-1].bare.call if node.kind == "CXX_FUNCTIONAL_CAST_EXPR" else node.call
