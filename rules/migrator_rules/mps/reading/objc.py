"""Objective-C messages and Metal's types, as the rules see them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from migrator.api import Node, Span, Type, Unit, site_of

BUFFER = "id<MTLBuffer>"
ENCODER = "id<MTLComputeCommandEncoder>"
BLIT_ENCODER = "id<MTLBlitCommandEncoder>"
DEVICE_LIST = "NSArray<id<MTLDevice>> *"
STRINGS = ("NSString *", "NSURL *")
# Objects that only say where work goes. The shim settles that itself.
CONTEXTS = frozenset(
    {"id<MTLDevice>", "id<MTLCommandQueue>", "id<MTLCommandBuffer>", "MPSCommandBuffer *"}
    | {"at::mps::MPSStream *", "at::mps::MPSDevice *", "dispatch_queue_s *", "MTLCompileOptions *"}
    | {BLIT_ENCODER, "NSFileManager *", "NSBundle *", DEVICE_LIST}
)
COMPLETED, FAILED = "4 /* completed */", "5 /* failed */"  # Metal's numbers for these statuses
FRAMEWORKS = re.compile(r"(Foundation|Metal\w*|dispatch)/")
TORCH = "at::native::mps::"
_CASTS = frozenset(
    {"CSTYLE_CAST_EXPR", "CXX_STATIC_CAST_EXPR", "CXX_FUNCTIONAL_CAST_EXPR", "CXX_CONST_CAST_EXPR"}
    | {"CXX_REINTERPRET_CAST_EXPR", "BUILTIN_BIT_CAST_EXPR", "OBJC_BRIDGE_CAST_EXPR"}
)
_PATTERNS = ("FUNCTION_TEMPLATE", "CLASS_TEMPLATE")
_PROPERTY = "<pseudo-object type>"


@dataclass(frozen=True)
class Message:
    """`[receiver selector:args]`, or a property that is read or assigned."""

    node: Node
    selector: str
    receiver: Node
    args: tuple[Node, ...]

    @classmethod
    def of(cls, node: Node) -> Message | None:
        if node.kind == "OBJC_MESSAGE_EXPR" and node.children:
            parts = [node.children[0], *(c for c in node.children[1:] if not is_reference(c))]
            whole, *spans = _layout(node, len(parts))
            receiver, *args = (part.placed(span) for part, span in zip(parts, spans, strict=True))
            return cls(node.placed(whole), node.name, receiver, tuple(args))
        if node.kind != "MEMBER_REF_EXPR" or node.type.name != _PROPERTY or not node.children:
            return None
        parent = node.parent
        if parent and parent.name == "=" and parent.children[0] == node:
            setter = f"set{node.name[0].upper()}{node.name[1:]}:"
            return cls(parent, setter, node.children[0], (parent.children[1],))
        return cls(node, node.name, node.children[0], ())

    @property
    def to(self) -> str:
        """The receiver's type; of a class, as if it were an instance."""
        is_class = self.receiver.kind == "OBJC_CLASS_REF"
        return f"{self.receiver.name} *" if is_class else type_name(self.receiver)


def _layout(message: Node, count: int) -> list[Span | None]:
    """The ranges of a message, its receiver and its arguments, as its own brackets spell them.

    In a `#define`, libclang would place an argument where the macro is used.
    """
    unplaced: list[Span | None] = [None] * (count + 1)
    site = site_of(message.tree, message.anchor)
    if site is None:
        return unplaced
    run, opener = site.run, site.at
    while opener >= 0 and not (run.text(opener) == "[" and run.partner.get(opener, 0) > site.at):
        opener -= 1
    close = run.partner.get(opener, opener)
    keywords = message.name.rstrip(":").split(":")
    ranges, first, index = [], opener + 1, opener + 1
    while index < close:
        is_next = keywords[:1] == [run.text(index)] and index > first
        if is_next and (run.text(index + 1) == ":" or index + 1 == close):
            ranges.append((first, index - 1))
            first, keywords = index + 2, keywords[1:]
        elif run.text(index) == "," and not keywords:
            ranges.append((first, index - 1))
            first = index + 1
        index = run.skip(index) + 1
    ranges += [(first, close - 1)] if first < close else []
    if keywords or len(ranges) != count:
        return unplaced
    return [site.span(opener, close), *(site.span(*bounds) for bounds in ranges)]


def type_name(node: Node) -> str:
    found: Type = node.type
    if found.name == _PROPERTY and (declared := node.bare.declaration):
        found = declared.type if declared.kind == "OBJC_PROPERTY_DECL" else declared.result
    return re.sub(r"^const |\b__(strong|autoreleasing|weak)\b ?", "", found.name)


def is_cast(node: Node) -> bool:
    return node.kind in _CASTS


def uncast(node: Node) -> Node:
    """The expression without parentheses and casts, spelled or not."""
    node = node.bare
    return uncast(node.children[-1]) if is_cast(node) else node


def is_nil(node: Node) -> bool:
    return uncast(node).kind in ("CXX_NULL_PTR_LITERAL_EXPR", "GNU_NULL_EXPR")


def in_pattern(node: Node) -> bool:
    """Whether the node is in a template as written. Its instantiations have the types."""
    return any(ancestor.kind in _PATTERNS for ancestor in node.ancestors())


def is_metal(unit: Unit) -> bool:
    """Plain C++ can use torch's MPS classes too."""
    return unit.language == "objective-c++" or any(
        "mps" in unit.source(p).names for p in unit.files
    )


def is_reference(node: Node) -> bool:
    """Whether the node names a type, a class or a namespace."""
    return node.kind.endswith("_REF")


def is_from_apple(declaration: Node) -> bool:
    """Whether the stand-ins for Apple's frameworks declare it."""
    return "/standins/objc/" in declaration.file.replace("\\", "/")


def is_empty_class(declaration: Node) -> bool:
    """Whether an `@interface` or `@implementation` declares nothing but the class's name."""
    return all(map(is_reference, declaration.children))
