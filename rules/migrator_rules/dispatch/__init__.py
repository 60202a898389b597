"""The dtype dispatch macros."""
