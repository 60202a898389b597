"""Reading and editing Python, for project rules."""

from migrator.python.editing import DEFAULT_WIDTH, Function, PythonFile, dotted, keyword
from migrator.python.modules import Aliases, module_file
from migrator.python.names import OpUse, op_uses

__all__ = [
    "DEFAULT_WIDTH",
    "Aliases",
    "Function",
    "OpUse",
    "PythonFile",
    "dotted",
    "keyword",
    "module_file",
    "op_uses",
]
