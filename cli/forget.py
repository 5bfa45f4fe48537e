"""`aucwatch forget`."""

from contextlib import suppress
from datetime import date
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
    yes: Annotated[bool, typer.Option("--yes", help="Also delete days whose input is gone.")] = False,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Delete a source's results and retract their alerts."""
    from ..pipeline.job import forget as forgetting
    from ..pipeline.job.context import describe_days

    def confirm(days: list[date]) -> bool:
        if not yes:
            with suppress(typer.Abort):  # there is nobody to ask
                question = f"The input of {source} {describe_days(days)} is gone. Delete it for good?"
                return typer.confirm(question, err=True)
        return yes

    first, last = day_span(day, first, last)
    forgotten = forgetting.forget(
        load(config), source, first=first, last=last, dry_run=dry_run, confirm=confirm
    )
    if not forgotten.days:
        log.info("%s: no stored day matches", source)
    else:
        log.info("%s: %s %s", source, "would forget" if dry_run else "forgot", describe_days(forgotten.days))
    if dry_run and forgotten.for_good:
        log.warning("%s: the input of %s is gone", source, describe_days(forgotten.for_good))
    elif len(forgotten.for_good) < len(forgotten.days):
        log.info("The next run reads again the days that the source still holds.")
    for failure in forgotten.failures:
        log.error("%s", failure)
    if forgotten.failures:
        raise typer.Exit(Status.FAILED)
