"""Reading and editing Python, for project rules."""

from migrator.python.editing import DEFAULT_WIDTH, Function, PythonFile, dotted, keyword

__all__ = ["DEFAULT_WIDTH", "Function", "PythonFile", "dotted", "keyword"]
