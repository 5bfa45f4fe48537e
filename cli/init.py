"""`aucwatch init`."""

from pathlib import Path
from typing import Annotated

import typer

from ..pipeline.common.errors import AucwatchError, ConfigError, with_example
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
    from ..pipeline.onboarding.draft import draft_config

    draft = draft_config(paths, config.resolve().parent, timezone)
    _write_whole(config, draft.text.encode())
    typer.echo(draft.text)
    for error in draft.errors:
        log.warning("%s", with_example(error))
    option = "" if config == DEFAULT_CONFIG else f" --config {config}"
    advice = "Look over the lines marked CHECK, then" if "# CHECK" in draft.text else "Next,"
    log.info("Wrote %s. %s try it with `aucwatch check%s`.", config, advice, option)


def _write_whole(config: Path, content: bytes) -> None:
    """An empty or cut config would stand in the way of the next `init`."""
    config.parent.mkdir(parents=True, exist_ok=True)
    file = config.open("xb")
    try:
        with file:
            file.write(content)
    except BaseException as error:
        config.unlink()
        if isinstance(error, OSError):
            raise AucwatchError(f"cannot write {config}: {error.strerror}") from None
        raise
