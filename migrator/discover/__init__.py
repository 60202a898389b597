"""Finds the project's files and ops from their text alone. Importing it must stay cheap."""
