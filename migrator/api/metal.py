"""Reading and editing Metal shaders, for rules."""

from migrator.metal import headers
from migrator.metal.headers import comment_start, is_shader_header
from migrator.metal.literal import embedded_shaders
from migrator.metal.shader import Shader, read_shader

__all__ = [
    "Shader",
    "comment_start",
    "embedded_shaders",
    "headers",
    "is_shader_header",
    "read_shader",
]
