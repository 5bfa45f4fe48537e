"""`aucwatch init`."""

from typing import Annotated

import typer

from ..pipeline.errors import ConfigError
from .common import DEFAULT_CONFIG, ConfigOption, log


def init(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, globs or s3:// URLs.")
    ],
    timezone: Annotated[
        str | None, typer.Option(help="Where your day starts, such as Asia/Shanghai.")
    ] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Look at your files and write a config for them."""
    if config.exists():
        raise ConfigError(f"{config} already exists; move it away, or name another file with --config")
    from pydantic import ValidationError

    from ..pipeline.sources.setup.draft import draft_config

    try:
        draft = draft_config(paths, config.resolve().parent, timezone)
    except ValidationError as error:
        raise ConfigError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    config.parent.mkdir(parents=True, exist_ok=True)
    with config.open("x", encoding="utf-8") as file:
        file.write(draft.text)
    typer.echo(draft.text)
    option = "" if config == DEFAULT_CONFIG else f" --config {config}"
    advice = "Look over the lines marked CHECK, then" if "# CHECK" in draft.text else "Next,"
    log.info("Wrote %s. %s try it with `aucwatch check%s`.", config, advice, option)
