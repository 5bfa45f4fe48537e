"""One alert: what happened, why it may have, and what to do about it."""

from datetime import timedelta

from dash import html

from ...models import catalog, outbox, tracking
from ...models.tables.alerts import NOTE, OPEN_STATES
from ...pipeline.config.tasks import rate_name
from ...pipeline.tracking.choice import preferred_source
from .. import actions, filters, formats
from ..charts.series import series_figure
from ..components import Child, badge, callout, card, chart, empty, facts, heading, inline, link
from ..formats import Row
from ..history import history_panels, marks, read_history
from ..subject import Subject, read_line
from ..table import Column, number, state, table_card
from ..visit import Visit

_BEFORE, _AFTER = timedelta(28), timedelta(7)
_PEERS = 3


def detail(visit: Visit, alert: Row) -> list[Child]:
    names = [alert["business_line"], alert["model"], alert["task"] and rate_name(alert["task"])]
    place = formats.listed(*names) or f"source {alert['source']}"
    return [
        heading(f"{formats.label(alert['kind'])} in {place}", alert["summary"]),
        _status(visit, alert),
        _diagnosis(alert),
        _evidence(visit, alert),
        _deliveries(visit, alert),
    ]


def _status(visit: Visit, alert: Row) -> Child:
    zone = visit.config.timezone
    silenced = alert["state"] == "silenced"
    figures = {
        "State": badge(alert["state"]),
        "Severity": badge(alert["severity"]),
        "Began": formats.day(alert["began"]),
        "Fired": formats.day(alert["fired"]),
        "Resolved": alert["resolved"] and formats.day(alert["resolved"]),
        "Why it ended": alert["resolution"],
        "Silenced until": silenced and formats.moment(alert["silenced_until"], zone),
        "Handled by": alert["handled_by"],
        "Id": alert["id"],
    }
    parts = [
        facts({name: value for name, value in figures.items() if value not in (None, False)}),
        callout(f"Note: {alert['note']}", "quiet") if alert["note"] else None,
        actions.controls(alert) if alert["state"] in OPEN_STATES and alert["kind"] != NOTE else None,
    ]
    return html.Section(parts, className="card")


def _diagnosis(alert: Row) -> Child:
    causes = [
        html.Li(
            [
                html.H3(cause["title"]),
                html.P(cause["evidence"]),
                html.P([html.B("Check next: "), cause["next_check"]], className="lead"),
            ]
        )
        for cause in alert["diagnosis"]
    ]
    return card(
        "Diagnosis",
        "Possible causes, drawn from the stored figures, likeliest first.",
        html.Ol(causes, className="diagnosis")
        if causes
        else empty("The summary above is all that is known."),
    )


def _evidence(visit: Visit, alert: Row) -> Child:
    line, task, model = alert["business_line"], alert["task"], alert["model"]
    if task is None or line not in visit.cached(catalog.lines):
        runs = link("See the runs", visit.address.to("runs", source=alert["source"]), "button")
        return card(
            "Runs",
            "Which days of each source are stored, and the errors of those that are not.",
            inline([runs]),
        )
    subject = Subject(line, task, visit.cached(read_line, line))
    days = subject.days("offline", "online")
    if days is None:
        return None
    first = max(days[0], alert["began"] - _BEFORE)
    last = max(alert["fired"], min(days[1], (alert["resolved"] or days[1]) + _AFTER))
    history = visit.cached(read_history, line, task, first, last)
    source = alert["source"] if alert["source"] in history.bases else preferred_source(history.offline)
    panels = history_panels(visit, subject, first, last, "auc", source)
    if not panels:
        return None
    # Its peers are the models that were running when it fired.
    peers = visit.cached(read_history, line, task, alert["began"], alert["fired"]).drawable(source)
    shown = [*filter(None, [model]), *[peer for peer in peers if peer != model][:_PEERS]]
    strokes = subject.strokes(shown)
    if model:
        strokes[model] = strokes[model]._replace(width=3.2)
    lifts = tracking.lifts(visit.conn, business_line=line, task=task, first=first, last=last)
    launches = [lift for lift in formats.records(lifts) if lift["model"] in shown]
    there = {"line": line, "task": task, "source": source}
    links = [
        link(
            "Tracking", visit.address.to("tracking", **there, **{"from": first, "to": last}), "button small"
        ),
        link("Model", visit.address.to("model", **there, model=model, day=alert["fired"]), "button small"),
    ]
    return card(
        "Around the alert",
        f"The alert's days are shaded{f'; AUC is from {source}' if source else ''}.",
        inline(filters.chip(*pair) for pair in strokes.items()),
        chart(
            "evidence",
            series_figure(panels, strokes, first, last, marks(launches, [alert], last), zooms=False),
        ),
        action=inline(links),
    )


def _deliveries(visit: Visit, alert: Row) -> Child:
    deliveries = outbox.read_deliveries(visit.conn, alert["id"])
    if deliveries.empty:
        return None
    return table_card(
        visit,
        "notifications",
        "Notifications",
        "What each channel was sent about this alert; every run tries a failed message again.",
        deliveries,
        [
            Column("channel", "Channel", style="name"),
            Column("event", "About", formats.label),
            state("state", "State"),
            number("attempts", "Attempts", formats.count, style="minor"),
            Column("tried", "Last tried", lambda time: formats.moment(time, visit.config.timezone), "minor"),
            Column("error", "Error", style="prose"),
        ],
    )
