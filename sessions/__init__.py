"""The nox sessions, and what they share."""
