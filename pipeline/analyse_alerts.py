"""Bring the stored alerts in line with the stored figures."""

from collections.abc import Sequence
from datetime import date

from sqlalchemy import Connection

from .alerts.changes import AlertChange, SourceProblem
from .config import Config


def update_alerts(
    conn: Connection,
    config: Config,
    *,
    today: date,
    lines: set[str] | None,
    source_problems: Sequence[SourceProblem] | None,
) -> list[AlertChange]:
    """Judge `lines` (None: all) again, and return what the channels should be told.

    `source_problems` is all that is wrong with the sources now; None leaves their alerts as they are.
    """
    return []
