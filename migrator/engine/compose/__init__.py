"""Turns findings into text: edits, includes, the support header and formatting."""
