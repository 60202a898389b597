"""The one translator from C++ to Python.

`reader` and `expression_reader` turn clang's tree into the picklable values of `code`, and never
refuse. `expressions` and `statements` print those values as Python that keeps C++'s conversions,
truncating division and order of evaluation, or raise `CannotPort`.
"""
