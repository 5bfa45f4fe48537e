"""Alerts: the list of incidents, and above it the one that the URL names."""

import pandas as pd

from ...models import catalog
from ...models.alerts import get_alert, read_alerts
from ...models.tables.alerts import NOTE, OPEN_STATES
from ...pipeline.config.alerts import KINDS
from ...pipeline.config.tasks import rate_name
from .. import filters, formats
from ..components import Child, callout, heading
from ..formats import Row
from ..table import Cell, Column, state, table_card
from ..visit import Visit
from .alert_detail import detail

_VIEWS = {"open": "Open", "resolved": "Resolved", "all": "All", "notes": "Notes"}
_EXPLANATIONS = {
    "open": "Incidents that have not ended, worst first; open one for its diagnosis.",
    "resolved": "Incidents that have ended, newest first.",
    "all": "Every incident, newest first.",
    "notes": "Findings that are worth a look but are no fault, and are never sent to anyone.",
}
_DOWNLOADED = [
    *("id", "kind", "pattern", "severity", "business_line", "model", "task", "source"),
    *("fired", "resolved", "state", "summary", "handled_by", "note"),
]


def render(visit: Visit) -> list[Child]:
    lines = visit.cached(catalog.lines)
    line = visit.choose("line", lines, None)
    view = visit.choose("state", list(_VIEWS), "open")
    kind = visit.choose("kind", KINDS, None)
    if view == "open":
        alerts = open_alerts(visit, line)
    else:
        alerts = read_alerts(visit.conn, business_line=line, notes=view == "notes")
        if view != "all":
            alerts = (
                alerts[alerts["kind"] == NOTE]
                if view == "notes"
                else alerts[~alerts["state"].isin(OPEN_STATES)]
            )
    if kind:
        alerts = alerts[alerts["kind"] == kind]

    top = [heading("Alerts", "Where offline and online figures have parted ways, or data has gone missing.")]
    if wanted := visit.address.get("id"):
        alert = get_alert(visit.conn, wanted)
        top = detail(visit, alert) if alert else [*top, callout(f"There is no alert “{wanted}”.")]
    return [
        *top,
        filters.bar(
            filters.select(
                visit, "Business line", "line", line, {"": "All lines"} | {name: name for name in lines}
            ),
            filters.select(
                visit, "Kind", "kind", kind, {"": "All kinds"} | {k: formats.label(k) for k in KINDS}
            ),
            filters.segments(visit, "State", "state", view, _VIEWS),
        ),
        alert_table(
            visit, "Notes" if view == "notes" else f"{_VIEWS[view]} alerts", _EXPLANATIONS[view], alerts
        ),
    ]


def open_alerts(visit: Visit, line: str | None = None) -> pd.DataFrame:
    """Worst first. Never cached: a silence ends by the clock, with no change to the store."""
    alerts = read_alerts(visit.conn, business_line=line, open_only=True)
    calm = 2 * (alerts["state"] != "firing").to_numpy() + (alerts["severity"] != "critical").to_numpy()
    return alerts.iloc[calm.argsort(kind="stable")]


def alert_table(
    visit: Visit, title: str, explanation: str, alerts: pd.DataFrame, page_size: int = 15
) -> Child:
    kept = visit.address.params if visit.address.page == "alerts" else {}

    def kind(row: Row) -> Cell:
        return Cell(href=visit.address.to("alerts", **(kept | {"id": row["id"]})), note=row["severity"])

    def place(row: Row) -> Cell:
        if row["business_line"] is None:
            return Cell(text=formats.plain(row["source"]), note="source")
        return Cell(note=formats.listed(row["model"], row["task"] and rate_name(row["task"])))

    def fired(row: Row) -> Cell:
        return Cell(note=row["resolved"] and f"to {formats.day(row['resolved'])}")

    def summary(row: Row) -> Cell:
        diagnosis = diagnoses[row["id"]]
        return Cell(note=f"Likeliest cause: {diagnosis[0]['title']}" if diagnosis else None)

    diagnoses = dict(zip(alerts["id"], alerts["diagnosis"], strict=True))
    return table_card(
        visit,
        "alerts",
        title,
        explanation,
        alerts[_DOWNLOADED],
        [
            Column("kind", "Alert", formats.label, "name", kind),
            state("state", "State"),
            Column("business_line", "Where", style="name", more=place),
            Column("fired", "Fired", formats.day, "minor", fired),
            Column("summary", "What happened", style="prose minor", more=summary),
        ],
        if_empty="There are none.",
        page_size=page_size,
    )
