"""`aucwatch run` and `aucwatch schedule`."""

from contextlib import suppress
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
    sigterm_as_interrupt,
    sleep_until_interrupted,
)
from .progress import progress_bars


def run(
    day: DateOption = None,
    first: FromOption = None,
    last: ToOption = None,
    force: Annotated[bool, typer.Option("--force", help="Read days again even if nothing changed.")] = False,
    accept: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="Replace this source's days even if their input has shrunk."),
    ] = None,
    fail_on_alert: Annotated[
        bool, typer.Option("--fail-on-alert", help="Exit with 3 if an alert is firing.")
    ] = False,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Ingest new and changed days, analyse them, and send alerts."""
    first, last = day_span(day, first, last)
    settings = load(config)
    from ..pipeline import run as daily

    with sigterm_as_interrupt(), progress_bars() as progress:
        result = daily.run(settings, first=first, last=last, force=force, accept=accept, progress=progress)
    if result.firing:
        log.info("Alerts firing: %d. `aucwatch show alerts` lists them.", result.firing)
    if result.failures:
        raise typer.Exit(Status.FAILED)
    if fail_on_alert and result.firing:
        raise typer.Exit(Status.ALERT_FIRING)


def schedule(config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Run now, then on the configured schedule, until stopped."""
    with suppress(KeyboardInterrupt), sigterm_as_interrupt():
        from ..pipeline.schedule import in_background

        with in_background(load(config)):
            sleep_until_interrupted()
    log.info("Stopped.")
