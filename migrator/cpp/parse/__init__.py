"""Parses sources with libclang, on top of cached precompiled headers."""
