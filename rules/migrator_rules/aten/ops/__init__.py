"""From an ATen declaration to its schema, and from the schema to stable C++.

Nothing here knows about the engine, so the wrappers can be tested without a parse.
"""
