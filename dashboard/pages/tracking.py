"""Tracking: how one line's offline metric follows its online rate."""

from datetime import date
from functools import partial

import pandas as pd
from sqlalchemy import Connection

from ...models import alerts, tracking
from ...pipeline import queries
from ...pipeline.config.tasks import rate_name
from ...pipeline.tracking.choice import preferred_source
from ...pipeline.tracking.daily import MIN_DAYS
from ...pipeline.tracking.rolling import WINDOW_DAYS
from ...pipeline.tracking.wording import exchange_sentence, verdict_sentence
from .. import filters, formats
from ..charts.lifts import lift_figure, plottable
from ..charts.series import Panel, series_figure
from ..colours import Stroke
from ..components import Child, answer, badge, card, chart, empty, heading, inline, row
from ..filters import Period
from ..formats import Row
from ..history import METRICS, History, history_panels, marks, read_history
from ..subject import Subject, choose_subject
from ..visit import Visit
from . import tracking_tables as tables

_MODELS_AT_FIRST = 8
_HEADLINES = {
    "lift": {
        "tracks": "A better {metric} has meant a better {rate}",
        "opposes": "A better {metric} has meant a worse {rate}",
        "unrelated": "{metric} has not predicted {rate}",
        "unclear": "No evidence yet that {metric} predicts {rate}",
    },
    "daily": {
        "tracks": "{metric} and {rate} get better and worse together",
        "opposes": "{rate} gets worse when {metric} gets better",
        "unrelated": "{metric} and {rate} move independently",
        "unclear": "No clear link between {metric} and {rate}",
    },
}


def render(visit: Visit) -> list[Child]:
    subject = choose_subject(visit)
    metric = visit.choose("metric", list(METRICS), "auc")
    lifts = visit.cached(tables.read_table, tracking.lifts, subject.name, subject.task)
    verdicts = visit.cached(_read_verdicts, subject.name, subject.task)
    judged = [found for found in formats.records(verdicts) if found["metric"] == metric]
    own = {found["model"]: found for found in judged if found["business_line"] is not None}
    controls = [
        *subject.controls(visit),
        filters.segments(visit, "Offline metric", "metric", metric, METRICS),
    ]
    experiments = formats.records(lifts)

    daily = rolling = focus = None
    if days := subject.days("offline", "online"):
        period = filters.choose_period(visit, *days)
        history = visit.cached(read_history, subject.name, subject.task, period.first, period.last)
        source = visit.choose(
            "source", list(history.bases), preferred_source(history.offline, "daily", metric)
        )
        if len(history.bases) > 1:
            sources = {name: f"{name} ({basis})" for name, basis in history.bases.items()}
            controls.append(filters.select(visit, "Offline source", "source", source, sources))
        controls += period.controls(visit)
        wanted = visit.address.params.get("models", [])
        models = history.drawable(source)
        shown = [model for model in models if model in wanted] or models[:_MODELS_AT_FIRST]
        daily = _daily_card(visit, subject, period, history, shown, metric, source, experiments)
        measured = [model for model in shown if model in own and own[model]["r"] is not None]
        wanted = [visit.address.get("focus"), *measured, *shown]
        focus = next((model for model in wanted if model in shown and model in own), None)
        rolling = _rolling_card(
            visit, subject, period, {model: own[model]["source"] for model in measured}, focus, metric
        )

    page = [
        heading(
            f"Does {METRICS[metric]} track {rate_name(subject.task)} in “{subject.name}”?",
            "Launches rest on the verdict across experiments. Verdicts use all history, whatever the period.",
        ),
        filters.bar(*controls),
    ]
    if not (own and ((subject.days("offline") and subject.days("online")) or plottable(experiments, "auc"))):
        extras = [tables.experiments(visit, subject, lifts, metric)] if experiments else []
        return [*page, _one_sided(subject), daily, *extras]
    return [
        *page,
        row(_verdict(own.get(None), "lift"), _verdict(own.get(focus) if focus else None, "daily")),
        daily,
        row(_lift_card(subject, experiments, metric, own.get(None)), rolling),
        tables.comparison(visit, subject, verdicts),
        tables.forecasts(visit, subject),
        tables.experiments(visit, subject, lifts, metric),
        tables.forecast_record(visit, subject),
    ]


def _read_verdicts(conn: Connection, line: str, task: str) -> pd.DataFrame:
    """The line's own, then those over all lines."""
    own = tracking.tracking(conn, business_line=line, task=task)
    return pd.concat([own, tracking.tracking(conn, business_line="", task=task)], ignore_index=True)


def _one_sided(subject: Subject) -> Child:
    if not subject.days("online"):
        lack = "There are no online results for this task. Add an [[online]] source, or set served = true."
    elif not subject.days("offline"):
        lack = "There are no offline figures for this task. Add an [[offline]] source with its scores or AUC."
    else:
        lack = "The next aucwatch run will work it out."
    return answer("Verdict", None, "quiet", "Nothing to compare yet", lack, {})


def _verdict(found: Row | None, view: str) -> Child:
    topic = "Across experiments" if view == "lift" else "Day to day"
    if found is None:
        lack = "No experiment has" if view == "lift" else "None of these models has"
        return answer(topic, None, "quiet", "No verdict", f"{lack} both this metric and online results.", {})
    figures = {}
    if found["r"] is not None:
        interval = formats.between(found["r_low"], found["r_high"], formats.correlation)
        name = "Correlation, net of noise" if view == "lift" else "Correlation"
        figures[name] = formats.correlation(found["r"]) + (f" ({interval})" if interval else "")
    if found["agreed"] is not None and found["n"]:
        figures["Same direction"] = f"{found['agreed']:.0f} of {found['n']}"
    if found["source"]:
        figures["Source"] = f"{found['source']} ({found['basis']})"
    detail = verdict_sentence(found)
    if view == "lift" and found["exchange_rate"] is not None:
        detail += f" {exchange_sentence(found)}"
    headline = _HEADLINES[view][found["verdict"]].format(
        metric=METRICS[found["metric"]], rate=rate_name(found["task"])
    )
    topic += f" · {found['model']}" if found["model"] else ""
    return answer(topic, badge(found["verdict"]), formats.tone(found["verdict"]), headline, detail, figures)


def _daily_card(
    visit: Visit,
    subject: Subject,
    period: Period,
    history: History,
    shown: list[str],
    metric: str,
    source: str | None,
    experiments: list[Row],
) -> Child:
    first, last = period.first, period.last
    panels = history_panels(visit, subject, first, last, metric, source)
    if not panels:
        return card(
            "Day by day", "Each model's daily figures.", empty("There are no figures in this period.")
        )
    raised = visit.cached(_read_alerts, subject.name, subject.task, first, last)
    strokes = subject.strokes(shown)
    origin = f"{METRICS[metric]} from {source} ({formats.BASES[history.bases[source]]})" if source else None
    what = " above ".join(filter(None, [origin, None if history.online.empty else rate_name(subject.task)]))
    return card(
        "Day by day",
        f"{what}, with 95% intervals; ▲ marks a launch, ◆ an alert and ○ a day that is provisional, partial"
        " or from earlier settings.",
        filters.model_chips(visit, history.drawable(source), strokes, subject.colour),
        chart("daily", series_figure(panels, strokes, first, last, marks(experiments, raised, last))),
    )


def _read_alerts(conn: Connection, line: str, task: str, first: date, last: date) -> list[Row]:
    found = formats.records(alerts.read_alerts(conn, business_line=line, first=first, last=last))
    return [alert for alert in found if alert["task"] in (task, None)]


def _lift_card(subject: Subject, experiments: list[Row], metric: str, fit: Row | None) -> Child:
    points = plottable(experiments, metric)
    return card(
        "Offline gain against online lift",
        "Each dot is an experiment with its 95% intervals (hollow if not counted), and the dashed line is "
        "the exchange rate.",
        chart("scatter", lift_figure(points, metric, fit, subject.colour))
        if points
        else empty("No experiment has both this metric and an online lift yet."),
    )


def _rolling_card(
    visit: Visit, subject: Subject, period: Period, sources: dict[str, str], focus: str | None, metric: str
) -> Child:
    """`sources` has the models with enough days, and the source of each one's verdict."""
    body = empty(f"It needs {MIN_DAYS} final days of one model's offline and online figures.")
    if focus is not None and focus in sources:
        whose = {"business_line": subject.name, "task": subject.task, "model": focus, "metric": metric}
        read = partial(
            queries.rolling,
            visit.conn,
            visit.config,
            queries.Selection(subject.name, subject.task, model=focus),
            metric,
        )
        rolling = visit.memo.get(visit.version, (queries.rolling, *whose.values()), read)
        scale = {"range": [-1.02, 1.02], "zeroline": True, "tickformat": ".1f"}
        panel = Panel(
            f"From {sources[focus]}, like its verdict", rolling, "r", formats.correlation, scale, 280
        )
        body = chart("rolling", series_figure([panel], subject.strokes([focus]), period.first, period.last))
    return card(
        "Rolling correlation",
        f"How one model's daily moves in {METRICS[metric]} and {rate_name(subject.task)} went together over "
        f"{WINDOW_DAYS} days, with weekday, trend and memory removed.",
        inline(
            filters.chip(
                model, Stroke(subject.colour(model)), visit.address.changed(focus=model), shown=model == focus
            )
            for model in sources
        ),
        body,
    )
