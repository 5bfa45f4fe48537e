"""Tracking: how one line's offline metric follows its online rate."""

from dataclasses import replace
from typing import NamedTuple

from ...pipeline import queries
from ...pipeline.common.metric import Metric
from ...pipeline.common.metrics import COMPARED_METRICS
from ...pipeline.config.tasks import rate_name
from ...pipeline.queries import History, Row, Selection, records
from ...pipeline.stats.source_choice import preferred_source
from ...pipeline.text.tracking import exchange_sentence, verdict_sentence
from ...pipeline.tracking.daily import MIN_DAYS
from ...pipeline.tracking.rolling import WINDOW_DAYS
from .. import formats
from ..charts.lifts import lift_chart, plottable
from ..charts.series import Panel, series_chart
from ..colours import Stroke
from ..components import filters
from ..components.cards import Child, answer_card, badge, card, card_row, empty, heading, inline, plot
from ..components.filters import Period
from ..components.history_chart import history_panels, marks
from ..components.line_task import LineTaskSelection, choose_line_task
from ..context import PageContext
from . import tracking_tables as tables

DOWNLOADS = tables.DOWNLOADS

_MODELS_AT_FIRST = 8  # the busiest; more lines on one chart cannot be told apart
_ROLLING_HEIGHT = 280  # pixels, to match the scatter beside it
_ROLLING_AXIS = {"range": [-1.02, 1.02], "zeroline": True, "tickformat": ".1f"}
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


class _DailyChoice(NamedTuple):
    """What the day-by-day chart shows."""

    period: Period
    history: History
    source: str | None  # of the offline metric
    models: list[str]


def render(context: PageContext) -> list[Child]:
    line_task = choose_line_task(context)
    labels = {name: metric.label for name, metric in COMPARED_METRICS.items()}
    metric = COMPARED_METRICS[context.choose("metric", list(labels), next(iter(labels)))]
    choice = _choose_daily(context, line_task, metric)
    experiments = records(context.cached(queries.lifts, context.config, line_task.rows()))
    # By model: its daily verdict. The verdict across experiments has no model.
    verdicts = {
        row["model"]: row
        for row in records(context.cached(queries.verdicts_beside_all_lines, line_task.rows()))
        if row["metric"] == metric.name and row["business_line"] is not None
    }

    controls = [
        *line_task.controls(context),
        filters.segments(context, "Offline metric", "metric", metric.name, labels),
    ]
    if choice:
        controls.append(filters.source_select(context, "Offline source", choice.source, choice.history.bases))
        controls += choice.period.controls(context)
    top = [
        heading(
            f"Does {metric.label} track {rate_name(line_task.task)} in “{line_task.line}”?",
            "Launches rest on the verdict across experiments. Verdicts use all history, whatever the period.",
        ),
        filters.bar(*controls),
    ]
    daily = choice and _daily_card(context, line_task, choice, metric, experiments)

    has_both_sides = (line_task.days("offline") and line_task.days("online")) or any(
        plottable(experiments, each) for each in COMPARED_METRICS.values()
    )
    if not (verdicts and has_both_sides):
        listed = tables.experiments_card(context, line_task, metric) if experiments else None
        return [*top, _nothing_to_compare(line_task, metric, choice), daily, listed]

    judged = {model: verdicts[model] for model in (choice.models if choice else ()) if model in verdicts}
    focus = _choose_focus(context, judged)
    return [
        *top,
        card_row(_verdict_card(verdicts.get(None), "lift"), _verdict_card(focus, "daily")),
        daily,
        card_row(
            _lift_card(line_task, experiments, metric, verdicts.get(None)),
            choice and _rolling_card(context, line_task, choice.period, judged, focus, metric),
        ),
        tables.verdicts_card(context, line_task),
        tables.forecasts_card(context, line_task),
        tables.experiments_card(context, line_task, metric),
        tables.forecast_record_card(context, line_task),
    ]


def _choose_daily(context: PageContext, line_task: LineTaskSelection, metric: Metric) -> _DailyChoice | None:
    """None for a task that has only imported experiments."""
    days = line_task.days("offline", "online")
    if days is None:
        return None
    period = filters.choose_period(context, *days)
    history = context.cached(queries.history, line_task.rows(period.first, period.last))
    preferred = preferred_source(history.offline, "daily", metric.name)
    source = context.choose("source", list(history.bases), preferred)
    models, wanted = history.models_with_results(source), context.address.params.get("models", [])
    shown = [model for model in models if model in wanted] or models[:_MODELS_AT_FIRST]
    return _DailyChoice(period, history, source, shown)


def _choose_focus(context: PageContext, verdicts: dict[str, Row]) -> Row | None:
    """The daily verdict of the model that the URL names, or else the first that has a correlation."""
    named = verdicts.get(context.address.get("focus") or "")
    return named or min(verdicts.values(), key=lambda verdict: verdict["r"] is None, default=None)


def _nothing_to_compare(line_task: LineTaskSelection, metric: Metric, choice: _DailyChoice | None) -> Child:
    if not line_task.days("online"):
        lack = "There are no online results for this task. Add an [[online]] source, or set served = true."
    elif not line_task.days("offline"):
        lack = "There are no offline results for this task. Add an [[offline]] source with its scores or AUC."
    elif choice and choice.history.offline[metric.name].isna().all():
        lack = f"No day in this period has a value of {metric.label}. The Model page says why."
    else:
        lack = "The next aucwatch run will work it out."
    return answer_card("Verdict", None, "quiet", "Nothing to compare yet", lack, {})


def _verdict_card(row: Row | None, view: str) -> Child:
    topic = "Across experiments" if view == "lift" else "Day to day"
    if row is None:
        lack = "No experiment has" if view == "lift" else "None of these models has"
        return answer_card(
            topic, None, "quiet", "No verdict", f"{lack} both this metric and online results.", {}
        )
    key_facts = {}
    if row["r"] is not None:
        interval = formats.between(row["r_low"], row["r_high"], formats.correlation)
        name = "Correlation, net of noise" if view == "lift" else "Correlation"
        key_facts[name] = formats.correlation(row["r"]) + (f" ({interval})" if interval else "")
    if row["agreed"] is not None and row["n"]:
        key_facts["Same direction"] = f"{row['agreed']:.0f} of {row['n']}"
    if row["source"]:
        key_facts["Source"] = f"{row['source']} ({row['basis']})"
    detail = verdict_sentence(row)
    if view == "lift" and row["exchange_rate"] is not None:
        detail += f" {exchange_sentence(row)}"
    headline = _HEADLINES[view][row["verdict"]].format(
        metric=COMPARED_METRICS[row["metric"]].label, rate=rate_name(row["task"])
    )
    topic += f" · {row['model']}" if row["model"] else ""
    return answer_card(
        topic, badge(row["verdict"]), formats.tone(row["verdict"]), headline, detail, key_facts
    )


def _daily_card(
    context: PageContext,
    line_task: LineTaskSelection,
    choice: _DailyChoice,
    metric: Metric,
    experiments: list[Row],
) -> Child:
    history, source = choice.history, choice.source
    first, last = choice.period.first, choice.period.last
    panels = history_panels(context, line_task, first, last, metric, source)
    if not panels:
        return card(
            "Day by day", "Each model's daily results.", empty("There are no results in this period.")
        )
    of_line = records(context.cached(queries.alerts, Selection(line_task.line, first=first, last=last)))
    alerts = [alert for alert in of_line if alert["task"] in (line_task.task, None)]
    strokes = line_task.strokes(choice.models)
    origin = f"{metric.label} from {source} ({formats.BASES[history.bases[source]]})" if source else None
    what = " above ".join(filter(None, [origin, None if history.online.empty else rate_name(line_task.task)]))
    return card(
        "Day by day",
        f"{what}, with 95% intervals; ▲ marks a launch, ◆ an alert and ○ a day that is provisional, partial"
        " or from earlier settings.",
        filters.model_chips(context, history.models_with_results(source), strokes, line_task.colour),
        plot("daily", series_chart(panels, strokes, first, last, marks(experiments, alerts, last))),
    )


def _lift_card(
    line_task: LineTaskSelection, experiments: list[Row], metric: Metric, fit: Row | None
) -> Child:
    points = plottable(experiments, metric)
    return card(
        "Offline gain against online lift",
        "Each dot is an experiment with its 95% intervals (hollow if not counted), and the dashed line is "
        "the exchange rate.",
        plot("scatter", lift_chart(points, metric, fit, line_task.colour))
        if points
        else empty("No experiment has both this metric and an online lift yet."),
    )


def _rolling_card(
    context: PageContext,
    line_task: LineTaskSelection,
    period: Period,
    verdicts: dict[str, Row],
    focus: Row | None,
    metric: Metric,
) -> Child:
    """`verdicts` are the daily ones of the models on the page, and `focus` is the one to draw."""

    def chip(model: str) -> Child:
        href = context.address.changed(focus=model)
        return filters.chip(model, Stroke(line_task.colour(model)), href, shown=verdicts[model] is focus)

    body = empty(f"It needs {MIN_DAYS} final days of one model's offline and online results.")
    if focus and focus["r"] is None:
        body = empty(f"There is none for {focus['model']}: {focus['reason']}.")
    elif focus:
        selection = replace(line_task.rows(), model=focus["model"])
        rolling = context.cached(queries.rolling, context.config, selection, metric.name)
        title = f"From {focus['source']}, like its verdict"
        panel = Panel(title, rolling, "r", formats.correlation, _ROLLING_AXIS, _ROLLING_HEIGHT)
        strokes = line_task.strokes([focus["model"]])
        body = plot("rolling", series_chart([panel], strokes, period.first, period.last))
    return card(
        "Rolling correlation",
        f"How one model's daily moves in {metric.label} and {rate_name(line_task.task)} went together over "
        f"{WINDOW_DAYS} days, with weekday, trend and autocorrelation removed.",
        inline(chip(model) for model, verdict in verdicts.items() if verdict["r"] is not None),
        body,
    )
