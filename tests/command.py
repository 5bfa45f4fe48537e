"""The `aucwatch` command, called in this process."""

import json

from aucwatch.cli.app import app
from typer.testing import CliRunner


def aucwatch(*arguments, config=None, status=0, typed=None):
    """Checks the exit status (unless that is None), and returns `stdout`, `stderr` and `exit_code`."""
    words = [*arguments, *(["--config", config] if config else [])]
    result = CliRunner().invoke(app, list(map(str, words)), input=typed, catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result


def show(what, *arguments, config):
    return json.loads(aucwatch("show", what, "--format", "json", *arguments, config=config).stdout)
