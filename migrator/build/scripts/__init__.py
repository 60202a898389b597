"""Readers for `setup.py`, CMake and `compile_commands.json`. None of them runs anything."""
