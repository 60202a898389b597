"""The determinism setting has no stable C++ form, so what depends on it moves to Python."""
