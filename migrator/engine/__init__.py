"""Runs the rules, plans which files move together, and drafts the port until it compiles."""
