"""What a load balancer and Prometheus ask."""

import logging
from collections.abc import Collection
from datetime import UTC, datetime

from flask import Response
from sqlalchemy import Connection

from ...models.errors import StoreError
from ...models.store import Store
from ...pipeline import queries

log = logging.getLogger("aucwatch")


def health(store: Store) -> Response:
    try:
        with store.read() as conn:
            queries.last_run(conn)
    except StoreError as error:
        return _unavailable(error)
    return Response("ok\n", mimetype="text/plain")


def metrics(store: Store, channels: Collection[str]) -> Response:
    try:
        with store.read() as conn:
            gauges = _gauges(conn, channels)
    except StoreError as error:
        return _unavailable(error)
    lines = (f"# HELP {name} {about}\n# TYPE {name} gauge\n{name} {value}\n" for name, about, value in gauges)
    return Response("".join(lines), content_type="text/plain; version=0.0.4; charset=utf-8")


def _gauges(conn: Connection, channels: Collection[str]) -> list[tuple[str, str, int | str]]:
    return [
        ("aucwatch_last_run_age_seconds", "Time since a run ended.", _age(queries.last_run(conn))),
        (
            "aucwatch_last_good_run_age_seconds",
            "Time since a run ended with no failure.",
            _age(queries.last_run(conn, good=True)),
        ),
        (
            "aucwatch_alerts_firing",
            "Open alerts, neither acknowledged nor silenced.",
            queries.count_firing(conn),
        ),
        (
            "aucwatch_notifications_unsent",
            "Messages that no channel has accepted yet.",
            queries.count_unsent(conn, channels),
        ),
    ]


def _age(time: datetime | None) -> int | str:
    """Infinite before the first run, so that a rule on the age also catches a scheduler that never ran."""
    return "+Inf" if time is None else int((datetime.now(UTC) - time).total_seconds())


def _unavailable(error: StoreError) -> Response:
    log.warning("%s", error)  # not in the reply, since `healthz` is open to all
    return Response("the store does not answer\n", 503, mimetype="text/plain")
