"""Runs the rules over one translation unit. Rules import `migrator.api`, not this package."""
