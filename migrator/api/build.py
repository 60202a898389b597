"""Reading and editing the build, for project rules."""

from migrator.build.info import PIN_MACRO, PIN_VALUE, BuildInfo, Extension, Site
from migrator.build.reading import read_build
from migrator.build.scripts.cmake_syntax import Argument, Command, commands

__all__ = [
    "PIN_MACRO",
    "PIN_VALUE",
    "Argument",
    "BuildInfo",
    "Command",
    "Extension",
    "Site",
    "commands",
    "read_build",
]
