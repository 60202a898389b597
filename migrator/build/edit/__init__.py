"""Edits to a build, as operations that check their result by reading the build again."""
