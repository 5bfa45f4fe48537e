"""After the figures change: tracking, alerts and their notifications, all in one transaction."""

import logging
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from ..models import state, writes
from .alerts.changes import SourceProblem
from .alerts.delivery import queue_notifications
from .analyse_alerts import update_alerts
from .config import Config
from .digests import digest
from .job import describe_failure

log = logging.getLogger("aucwatch")


def analyse(conn: Connection, config: Config, today: date, problems: Sequence[SourceProblem]) -> list[str]:
    """Catches up with all that is due, also from a run that was killed. Returns what failed."""
    _mature(conn, config, today)
    due = writes.analysis_due(conn)
    maturities = {task: config.maturity_days(task) for task in config.all_tasks}
    settings = digest(version("aucwatch"), config.experiments, maturities, _source_order(config))

    failures = []
    tracking_settings = digest(settings, _past_experiment_files(config))
    lines = None if _has_changed(conn, "tracking_settings", tracking_settings) else due
    if lines is None or lines:
        from .analyse_tracking import update_tracking

        try:
            with conn.begin_nested():
                update_tracking(conn, config, lines=lines)
        except DBAPIError:
            raise  # for the store to retry or explain
        except Exception as error:  # a bad file of past experiments, say, must not hold up alerts
            state.put(conn, "tracking_settings", "")
            failures.append(f"tracking: {describe_failure(error)}")

    lines = None if _has_changed(conn, "alert_settings", digest(settings, config.alerts)) else due
    changes = update_alerts(conn, config, today=today, lines=lines, source_problems=problems)
    queue_notifications(conn, config, changes)
    writes.clear_analysis_due(conn)
    for change in changes:
        log.info("Alert %s %s: %s", change.alert["id"], change.event, change.alert["summary"])
    return failures


def _mature(conn: Connection, config: Config, today: date) -> None:
    first_days = config.first_provisional_days(today)
    if _has_changed(conn, "provisional_from", digest(first_days)):  # saves a scan of all figures
        writes.set_provisional(conn, first_days)


def _has_changed(conn: Connection, name: str, value: str) -> bool:
    if changed := state.get(conn, name) != value:
        state.put(conn, name, value)
    return changed


def _source_order(config: Config) -> list[str]:
    return [source.name for source in config.sources]


def _past_experiment_files(config: Config) -> str | None:
    if not config.past_experiments:
        return None
    from .sources.past import past_fingerprint

    return past_fingerprint(config)
