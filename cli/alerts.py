"""`aucwatch alerts`."""

from __future__ import annotations

import getpass
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from ..pipeline.common.errors import ConfigError
from .common import DEFAULT_CONFIG, ConfigOption, Status, load, log

app = typer.Typer(help="Acknowledge, silence or close an alert; test the channels.", no_args_is_help=True)

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}

AlertId = Annotated[str, typer.Argument(metavar="ID", help="From `aucwatch show alerts`.")]
NoteOption = Annotated[str | None, typer.Option(help="Kept with the alert.")]


@app.command()
def ack(alert_id: AlertId, note: NoteOption = None, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """Say that someone is on it. It stays open until the results recover."""
    from ..models import alerts

    _handle(config, alerts.acknowledge, alert_id, note=note)
    log.info("Acknowledged %s", alert_id)


@app.command()
def silence(
    alert_id: AlertId,
    span: Annotated[str, typer.Option("--for", metavar="TIME", help="Such as 30m, 12h, 3d or 2w.")] = "1d",
    note: NoteOption = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Quieten it for a time. If it is still open then, it is announced again."""
    from ..models import alerts

    if not (match := re.fullmatch(r"([1-9]\d{0,3})([mhdw])", span)):
        raise ConfigError(f"--for {span!r} is not a length of time; write it as 30m, 12h, 3d or 2w")
    until = datetime.now(UTC) + timedelta(**{_UNITS[match[2]]: int(match[1])})
    _handle(config, alerts.silence, alert_id, until=until, note=note)
    log.info("Silenced %s until %s", alert_id, f"{until:%Y-%m-%d %H:%M} UTC")


@app.command()
def close(alert_id: AlertId, note: NoteOption = None, config: ConfigOption = DEFAULT_CONFIG) -> None:
    """End it, and accept the present level as normal."""
    from ..pipeline.job.analyse_alerts import close_alert

    _handle(config, close_alert, alert_id, note=note)
    log.info("Closed %s", alert_id)


@app.command()
def test(
    channel: Annotated[str | None, typer.Option(help="Only the channel of this name.")] = None,
    config: ConfigOption = DEFAULT_CONFIG,
) -> None:
    """Send a test message to each channel."""
    from ..pipeline.config.base import suggest
    from ..pipeline.config.notify import by_name
    from ..pipeline.notifications.delivery import send_test

    settings = load(config)
    channels = by_name(settings.notify)
    if not channels:
        raise ConfigError(f"{config} has no [[notify]] section")
    if channel is not None and channel not in channels:
        raise ConfigError(f"no channel is named {channel!r}; {suggest(channel, list(channels))}")
    errors = {name: send_test(settings, channels[name]) for name in ([channel] if channel else channels)}
    for name, error in errors.items():
        if error:
            log.error("channel %s: %s", name, error)
        else:
            log.info("channel %s: sent", name)
    if any(errors.values()):
        raise typer.Exit(Status.FAILED)


def _handle(config: Path, action: Callable[..., None], alert_id: str, **details: Any) -> None:
    from ..models.alerts import AlertNotOpenError
    from ..pipeline.stores import open_store

    with suppress(KeyError, OSError):  # a container's user may have no name
        details["by"] = getpass.getuser()
    with open_store(load(config)) as store, store.write() as conn:
        try:
            action(conn, alert_id, **details)
        except AlertNotOpenError as error:
            raise ConfigError(str(error)) from None
