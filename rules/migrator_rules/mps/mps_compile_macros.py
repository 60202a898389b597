"""Puts a library's `preprocessorMacros` before its source, as `#define` lines.

The macros must be a dictionary literal of strings and integers, or an empty dictionary, that is
set in the block that compiles the library.

Before:

    options.preprocessorMacros = @{@"WIDTH" : @(width), @"T" : @"float"};

After:

    "#define WIDTH " + std::to_string(width) + "\\n#define T " + std::string("float") + "\\n"
"""

from collections.abc import Iterator

from migrator.api import Finding, Unit, fix, remove
from migrator_rules.mps.reading.compile_macros import SET_MACROS, macros_of
from migrator_rules.mps.reading.flow import flow_of
from migrator_rules.mps.reading.objc import Message
from migrator_rules.mps.reading.statements import drop, with_comment
from migrator_rules.mps.reading.triggers import on_message


@on_message(SET_MACROS)
def set_macros(message: Message, unit: Unit) -> Iterator[Finding]:
    """`mps-library` writes the lines, where it compiles the source."""
    macros_of(message, unit)
    dictionary = flow_of(unit).variable(message.args[0])
    declaration = [remove(with_comment(dictionary, unit))] if dictionary else []
    yield fix(drop(message.node, unit, message.receiver), *declaration)
