"""Reading and editing the build, for project rules. docs/build.md describes the operations."""

from migrator.build.distribution import Distribution, distribution_folder, read_toml
from migrator.build.edit.entries import in_order, is_list_name, kind_of
from migrator.build.edit.flags import RaisePin, RaiseStandard
from migrator.build.edit.kernel_builder import UseStableAbi
from migrator.build.edit.libraries import AddLibrary
from migrator.build.edit.limited_api import OLDEST_PYTHON, LimitPythonApi
from migrator.build.edit.macros import DefineMacro
from migrator.build.edit.operation import BuildEdit
from migrator.build.edit.requirements import Require, python_requirements, requirements
from migrator.build.edit.shipping import ShipFile
from migrator.build.edit.sources import AddSource, ListAsStable, MoveSource, RemoveSource
from migrator.build.info import (
    PIN_MACRO,
    PIN_VALUE,
    BuildInfo,
    Extension,
    ScriptPlace,
    is_kernel_builder,
    is_python,
)
from migrator.build.reading import read_again, read_build
from migrator.build.scripts.cmake_syntax import Argument, Command, commands
from migrator.build.scripts.kernel_builder import files_by_backend

__all__ = [
    "OLDEST_PYTHON",
    "PIN_MACRO",
    "PIN_VALUE",
    "AddLibrary",
    "AddSource",
    "Argument",
    "BuildEdit",
    "BuildInfo",
    "Command",
    "DefineMacro",
    "Distribution",
    "Extension",
    "LimitPythonApi",
    "ListAsStable",
    "MoveSource",
    "RaisePin",
    "RaiseStandard",
    "RemoveSource",
    "Require",
    "ScriptPlace",
    "ShipFile",
    "UseStableAbi",
    "commands",
    "distribution_folder",
    "files_by_backend",
    "in_order",
    "is_kernel_builder",
    "is_list_name",
    "is_python",
    "kind_of",
    "python_requirements",
    "read_again",
    "read_build",
    "read_toml",
    "requirements",
]
