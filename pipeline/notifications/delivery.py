"""Queue alerts for their channels, and send what is queued."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection

from ...models import outbox
from ...models.ledger import utc_now
from ...models.results import Row
from ...models.store import Store
from ..alerts.changes import AlertChange
from ..config import Config
from ..config.notify import Channel, by_name
from .messages import Message, describe, from_outbox

Pause = Callable[[float], object]  # waits for so many seconds, or raises to end the run
log = logging.getLogger("aucwatch")

_FAILURES_IN_A_ROW = 3  # then the channel is taken to be down, and the rest wait for the next run


def queue_notifications(conn: Connection, config: Config, changes: Sequence[AlertChange]) -> None:
    """Call in the transaction that writes the alerts. A channel hears the end of what it heard begin."""
    channels = by_name(config.notify)
    for name in outbox.strand(conn, channels):
        log.warning(
            'channel %s is gone, with messages unsent; a [[notify]] with name = "%s" gets them', name, name
        )
    if not channels:
        return
    for change in changes:
        alert = change.alert
        told = outbox.last_events(conn, alert["id"])
        for name, channel in channels.items():
            if change.event == "resolved":
                concerned = told.get(name) == "firing"
            else:
                concerned = channel.wants(alert["business_line"], alert["kind"], alert["severity"])
            if concerned:
                outbox.enqueue(conn, alert["id"], name, change.event, describe(alert, change.event))
    # For a channel that was added, or whose filters changed, while an alert fires.
    for name, channel in channels.items():
        for alert in outbox.untold(conn, name):
            if channel.wants(alert["business_line"], alert["kind"], alert["severity"]):
                outbox.enqueue(conn, alert["id"], name, "firing", describe(alert, "firing"))


def deliver(store: Store, config: Config, pause: Pause = time.sleep) -> list[str]:
    """Try the unsent messages, holding the run's lease. Returns, and logs, a line per channel that failed."""
    channels = by_name(config.notify)
    if not channels:
        return []
    waiting: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in store.reading(lambda conn: outbox.unsent(conn, channels)):
        waiting[row["channel"]][row["alert_id"]].append(row)
    failures = []
    for name, by_alert in waiting.items():
        if error := _deliver_to(store, config, channels[name], list(by_alert.values()), pause):
            failures.append(f"channel {name}: {error}; the next run tries again")
            log.warning("%s", failures[-1])
    return failures


def unusable_channels(config: Config) -> list[str]:
    """A line for each channel whose URL could never work. Sends nothing."""
    if not config.notify:  # Apprise is slow to import
        return []
    from .sending import UNUSABLE_URL, Sender

    return [
        f"channel {name}: {UNUSABLE_URL}"
        for name, channel in by_name(config.notify).items()
        if Sender(channel.url.get_secret_value()).service is None
    ]


def send_test(config: Config, channel: Channel) -> str | None:
    """None if the channel accepted the message, else why not. For the terminal alone."""
    from .sending import Sender

    footer = config.dashboard.link("alerts") or "Set [dashboard] public_url to get links in messages."
    message = Message("[test] aucwatch", "Alerts will arrive here.", footer, "info", incidents=("test",))
    refusal = Sender(channel.url.get_secret_value()).send(message)
    return ": ".join(filter(None, refusal)) if refusal else None


def _deliver_to(
    store: Store, config: Config, channel: Channel, threads: list[list[Row]], pause: Pause
) -> str | None:
    """Each thread is one alert's messages, which must arrive in order. Returns the last error."""
    from .sending import Sender  # Apprise is slow to import, and most runs have nothing to send

    sender = Sender(channel.url.get_secret_value())
    last_error, failures = None, 0
    # Least tried first, so that messages which a channel will never take do not hold up the others.
    for thread in sorted(threads, key=lambda rows: sum(row["attempts"] for row in rows)):
        for row in sorted(thread, key=lambda row: row["number"]):
            link = config.dashboard.link(f"alerts?id={row['alert_id']}")
            message = from_outbox(row, link, store.reading(partial(outbox.open_firings, message=row)))
            if sender.interval:
                pause(_seconds_to_wait(store, sender.interval))
            refusal = sender.send(message)
            error = refusal.reason if refusal else None
            store.writing(partial(outbox.record_attempt, message=row, error=error))
            failures = failures + 1 if error else 0
            if error:
                last_error = error
                break
        if failures >= _FAILURES_IN_A_ROW:
            break
    return last_error


def _seconds_to_wait(store: Store, interval: timedelta) -> float:
    """Counted from the last attempt on any channel, since several may share one robot."""
    last = store.reading(outbox.last_attempt)
    passed = max(utc_now() - last, timedelta(0)) if last else interval  # another host's clock may be ahead
    return max(interval - passed, timedelta(0)).total_seconds()
