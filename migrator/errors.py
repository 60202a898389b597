"""The one exception that reaches the user."""


class MigrateError(Exception):
    """Bad usage, config or input. The message names the cause and the cure; the exit code is 2."""
