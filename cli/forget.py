"""`aucwatch forget`."""

from typing import Annotated

import typer

from .common import (
    DEFAULT_CONFIG,
    ConfigOption,
    DateOption,
    FromOption,
    Status,
    ToOption,
    day_span,
    load,
    log,
)


def forget(
    source: Annotated[str, typer.Option(help="The source's name. It need not be in the config any more.")],
    day: DateOption = None,
    first: FromOption = None,
    last: ToOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be deleted.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Delete a source's figures and retract their alerts."""
    from ..pipeline import forget as forgetting
    from ..pipeline.job import describe_days

    first, last = day_span(day, first, last)
    settings = load(config)
    forgotten = forgetting.forget(settings, source, first=first, last=last, dry_run=dry_run)
    if not forgotten.days:
        log.info("%s: no stored day matches", source)
    else:
        log.info("%s: %s %s", source, "would forget" if dry_run else "forgot", describe_days(forgotten.days))
        if any(each.name == source for each in settings.sources):
            log.info("The next run reads those days again if the source still holds them.")
    for failure in forgotten.failures:
        log.error("%s", failure)
    if forgotten.failures:
        raise typer.Exit(Status.FAILED)
