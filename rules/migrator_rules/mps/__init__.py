"""Metal host code and shaders. `reading` works out what the code does; the rules rewrite it."""
