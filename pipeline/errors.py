"""Failures that users can mend. The command prints their message, never a traceback."""


class AucwatchError(Exception):
    """A day, a source or the store failed; the message names the cause and the fix."""


class ConfigError(AucwatchError):
    """The config or the command line is wrong."""


class InputError(AucwatchError, ValueError):
    """A file, query or table cannot be read as configured."""
