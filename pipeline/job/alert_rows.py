"""Judge business lines from their stored figures."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from functools import partial

import pandas as pd
from sqlalchemy import Connection

from ...models import reads
from ...models.results import Row
from ..alerts.changes import SourceProblem
from ..alerts.columns import OFFLINE_COLUMNS, ONLINE_COLUMNS, PAIR_COLUMNS
from ..alerts.detect import detect
from ..alerts.diagnosis import diagnose
from ..alerts.incidents import Closure
from ..alerts.rows import alert_row
from ..alerts.slices import SLICE_COLUMNS
from ..config import Config
from ..stats.history import LineHistory, line_histories


def judge_lines(
    conn: Connection,
    config: Config,
    lines: Collection[str] | None,
    yesterday: date,
    stored: Sequence[Row],
    problems: Sequence[SourceProblem],
) -> Iterator[Row]:
    """Every alert that the whole history supports, without the columns that record its handling."""
    held = reads.source_days(conn, last=yesterday, columns=["source", "day", "rows", "partial"])
    if held.empty:
        return
    last = held["day"].max().date()
    whole = held[(held["rows"] > 0) & ~held["partial"]]
    failed = {(problem.source, problem.day) for problem in problems}
    delivered = {
        str(source): [day for day in days["day"].dt.date if (source, day) not in failed]
        for source, days in whole.groupby("source")
    }
    offline = reads.offline(conn, business_line=lines, last=last, columns=OFFLINE_COLUMNS)
    online = reads.online(conn, business_line=lines, last=last, columns=ONLINE_COLUMNS)
    pairs = reads.pairs(conn, business_line=lines, last=last, columns=PAIR_COLUMNS)

    closed = [alert for alert in stored if alert["closed_at"]]
    for line in line_histories(offline, online, pairs, delivered, last):
        closures = [_closure(alert, line) for alert in closed if alert["business_line"] == line.name]
        for incident in detect(line, config, closures):
            diagnosis = diagnose(incident, line, config, partial(_slices, conn, line.name, incident.task))
            yield alert_row(incident, line) | {"diagnosis": diagnosis}


def _closure(alert: Row, line: LineHistory) -> Closure:
    return Closure(
        alert["task"], alert["model"], *(line.day_of(alert[key]) for key in ("began", "fired", "resolved"))
    )


def _slices(conn: Connection, line: str, task: str | None, first: date, last: date) -> pd.DataFrame:
    return reads.slices(conn, business_line=line, task=task, first=first, last=last, columns=SLICE_COLUMNS)
