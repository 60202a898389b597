"""Type-checks the result in memory, before any file changes."""
