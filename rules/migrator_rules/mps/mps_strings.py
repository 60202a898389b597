"""Ports `NSString` and `NSURL`, as code that finds and names shaders uses them, to `std::string`.

A nil string becomes an empty one.

Before:

    NSString* path = [folder stringByAppendingPathComponent:@"kernels.metal"];
    if (!path) {

After:

    std::string path = std::string(folder) + "/" + "kernels.metal";
    if (path.empty()) {
"""

from collections.abc import Iterator

from migrator.api import Finding, Node, Unit, fix, on_unit, replace
from migrator_rules.mps.reading.flow import flow_of, user_of
from migrator_rules.mps.reading.objc import STRINGS, Message, is_nil, type_name
from migrator_rules.mps.reading.texts import APPENDS_COMPONENT, READS
from migrator_rules.mps.reading.triggers import at_each, on_message

# In these, {0} is the receiver and the others are the arguments.
_METHODS = {
    "isEqualToString:": "std::string({0}) == {1}",
    "stringByAppendingString:": "std::string({0}) + {1}",
    "stringByAppendingPathExtension:": 'std::string({0}) + "." + {1}',
    "stringByReplacingOccurrencesOfString:withString:": (
        "stable_compat::mps_replaced({0}, {1}, {2})"
    ),
    "stringByDeletingLastPathComponent": "std::filesystem::absolute({0}).parent_path().string()",
    "URLByDeletingLastPathComponent": "std::filesystem::absolute({0}).parent_path().string()",
    "lastPathComponent": "std::filesystem::path({0}).filename().string()",
    **dict.fromkeys(APPENDS_COMPONENT, 'std::string({0}) + "/" + {1}'),
    "hasPrefix:": "std::string({0}).rfind({1}, 0) == 0",
    "containsString:": "std::string({0}).find({1}) != std::string::npos",
    "length": "std::string({0}).size()",
    "path": "{0}",
    "copy": "{0}",
    "initWithBytes:length:encoding:": "std::string((const char*){1}, {2})",
}
_FILE_MANAGER = {
    "fileExistsAtPath:": "std::filesystem::exists({1})",
    "currentDirectoryPath": "std::filesystem::current_path().string()",
}


@on_message(*_METHODS)
def method(message: Message, unit: Unit) -> Iterator[Finding]:
    if message.to in STRINGS:
        operands = ["" if message.selector.startswith("init") else message.receiver, *message.args]
        yield fix(replace(message.node, _METHODS[message.selector].format(*operands)))


@on_message(*_FILE_MANAGER)
def file_manager(message: Message, unit: Unit) -> Iterator[Finding]:
    yield fix(replace(message.node, _FILE_MANAGER[message.selector].format("", *message.args)))


@on_message(*READS)
def read_file(message: Message, unit: Unit) -> Iterator[Finding]:
    path, _, error = message.args
    operands = str(path) if is_nil(error) else f"{path}, {error}"
    yield fix(replace(message.node, f"stable_compat::mps_read_file({operands})"))


@on_unit()
def nil_strings(unit: Unit) -> Iterator[Finding]:
    """A `std::string` made from null, or compared with it, compiles and then crashes."""
    nodes = flow_of(unit).nodes if unit.language == "objective-c++" else []
    strings = (node for node in nodes if node.is_expression and type_name(node) in STRINGS)
    yield from at_each(strings, _nil_or_test, unit)


def _nil_or_test(string: Node, unit: Unit) -> Iterator[Finding]:
    outer, user = user_of(string)
    if user is None:
        return
    if user.kind == "BINARY_OPERATOR" and user.name in ("==", "!="):
        other = user.children[user.children[0] == outer]
        if is_nil(other):
            yield fix(replace(user, f"{'!' * (user.name == '!=')}{_is_empty(string, unit)}"))
    elif is_nil(string):
        yield fix(replace(string, '""'))
    elif string.parent and string.parent.type.is_bool and string.parent.kind == "UNEXPOSED_EXPR":
        string = string.bare  # a check macro adds parentheses and a `!` of its own
        if user.kind == "UNARY_OPERATOR" and user.anchor and unit.text(user.anchor) == "!":
            yield fix(replace(user, _is_empty(string, unit)))
        else:
            yield fix(replace(string, f"!{_is_empty(string, unit)}"))


def _is_empty(string: Node, unit: Unit) -> str:
    is_variable = flow_of(unit).variable(string) is not None
    return f"{string}.empty()" if is_variable else f"std::string({string}).empty()"
