"""Removes the search for a shader's file in a bundle, once the shader is built in.

The file counts as found. An empty class that only served to find the bundle goes too.

Before:

    NSBundle* bundle = [NSBundle bundleForClass:[Anchor class]];
    NSString* path = [bundle pathForResource:@"default" ofType:@"metallib"];

After:

    std::string path = "default.metallib";
"""

from collections.abc import Iterator

from migrator.api import Finding, Node, Unit, fix, on_node, quote, remove, replace, span_of
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import Message, is_empty_class
from migrator_rules.mps.reading.sources import origins_of
from migrator_rules.mps.reading.statements import after_effects, with_comment
from migrator_rules.mps.reading.texts import is_exact, texts
from migrator_rules.mps.reading.triggers import on_message


@on_message("mainBundle", "bundleForClass:")
def bundle(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, "stable_compat::mps_context()"))


@on_message("pathForResource:ofType:", "URLForResource:withExtension:")
def resource(message: Message, unit: Unit) -> Iterator[Finding]:
    paths = texts(flow_of(unit), message.node, {})
    name, origins = min(paths).rpartition("/")[2], origins_of(unit)
    is_built_in = origins and all(origin.parts or origin.literals for origin in origins)
    if is_built_in and is_exact(name) and name.endswith((".metal", ".metallib")):
        yield fix(replace(message.node, after_effects(message.receiver, quote(name))))


@on_node("OBJC_INTERFACE_DECL", "OBJC_IMPLEMENTATION_DECL")
def anchor_class(node: Node, unit: Unit) -> Iterator[Finding]:
    if is_empty_class(node):
        end = unit.source(node.file).text.index("@end", span_of(node).start) + len("@end")
        yield fix(remove(with_comment(node, unit)._replace(end=end)))
