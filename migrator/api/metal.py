"""Reading and editing Metal shaders, for rules."""

from migrator.metal import build_step, headers
from migrator.metal.combine import combine, sliced, wanted_kernels
from migrator.metal.headers import comment_start, is_shader_header
from migrator.metal.literal import embedded_shaders
from migrator.metal.shader import Shader, read_shader
from migrator.metal.specialize import constant_indices, specializable

__all__ = [
    "Shader",
    "build_step",
    "combine",
    "comment_start",
    "constant_indices",
    "embedded_shaders",
    "headers",
    "is_shader_header",
    "read_shader",
    "sliced",
    "specializable",
    "wanted_kernels",
]
