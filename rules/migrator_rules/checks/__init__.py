"""Checks, messages and warnings."""
