"""Reading and editing Python, and translating C++ into it."""

from migrator.python.editing import DEFAULT_WIDTH, Function, PythonFile, dotted, keyword
from migrator.python.modules import Aliases, module_file
from migrator.python.names import OpUse, op_uses
from migrator.python.translate import code, effects, helpers, syntax
from migrator.python.translate.checks import warning_message
from migrator.python.translate.expression_reader import APPLY, converted, routine_id
from migrator.python.translate.expressions import Printer, to_python
from migrator.python.translate.messages import message_of
from migrator.python.translate.reader import Reader, extent_of, read_expression
from migrator.python.translate.statements import BodyPrinter, signature
from migrator.python.translate.tensors import QUERIES
from migrator.python.translate.value_types import BOOL, ValueType, value_type

__all__ = [
    "APPLY",
    "BOOL",
    "DEFAULT_WIDTH",
    "QUERIES",
    "Aliases",
    "BodyPrinter",
    "Function",
    "OpUse",
    "Printer",
    "PythonFile",
    "Reader",
    "ValueType",
    "code",
    "converted",
    "dotted",
    "effects",
    "extent_of",
    "helpers",
    "keyword",
    "message_of",
    "module_file",
    "op_uses",
    "read_expression",
    "routine_id",
    "signature",
    "syntax",
    "to_python",
    "value_type",
    "warning_message",
]
