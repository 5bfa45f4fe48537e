"""The tables of the Tracking page."""

import math

from ...pipeline import queries
from ...pipeline.common.metric import Metric
from ...pipeline.common.metrics import COMPARED_METRICS, METRICS
from ...pipeline.config.tasks import rate_name
from ...pipeline.queries import Row, Selection, records
from .. import formats
from ..components.cards import Child
from ..components.line_task import LineTaskSelection, choose_line_task
from ..components.table import Cell, Column, Downloads, number_column, table_card, verdict_cell
from ..context import PageContext
from ..formats import counted

_VERDICTS_PAGE = 6  # rows: the two across experiments, and four models

DOWNLOADS: Downloads = {
    "verdicts": lambda context: context.cached(queries.verdicts_beside_all_lines, _chosen_rows(context)),
    "forecasts": lambda context: context.cached(queries.forecasts, _chosen_rows(context)),
    "experiments": lambda context: context.cached(queries.lifts, context.config, _chosen_rows(context)).iloc[
        ::-1
    ],
    "record": lambda context: context.cached(queries.forecast_record, _chosen_rows(context)).iloc[::-1],
}


def _chosen_rows(context: PageContext) -> Selection:
    return choose_line_task(context).rows()


def verdicts_card(context: PageContext, line_task: LineTaskSelection) -> Child:
    """A column per metric. Experiments come first, and then each model's days, the longest first."""
    views: dict[tuple[str, str | None, str | None], Row] = {}
    for row in records(context.cached(queries.verdicts_beside_all_lines, line_task.rows())):
        days = row["n"] if row["view"] == "daily" else math.inf
        new = {"view": _view_name(row), "model": row["model"], "days": days, "verdicts": {}}
        view = views.setdefault((row["view"], row["business_line"], row["model"]), new)
        view["verdicts"][row["metric"]] = row

    def swatch(view: Row) -> Cell:
        return Cell(colour=line_task.colour(view["model"])) if view["model"] else Cell()

    return table_card(
        context,
        "verdicts",
        "Which offline metric to believe",
        f"Each metric's correlation with {rate_name(line_task.task)} on a scale from −1 to +1, signed so "
        "that further right is always better.",
        sorted(views.values(), key=lambda view: -view["days"]),
        [
            Column("view", "View", style="name", details=swatch),
            *map(_metric_column, COMPARED_METRICS.values()),
        ],
        if_empty="There are no verdicts yet.",
        page_size=_VERDICTS_PAGE,
    )


def _view_name(row: Row) -> str:
    if row["view"] == "daily":
        return f"{row['model']}, day to day"
    return "Experiments in this line" if row["business_line"] else "Experiments in all lines"


def _metric_column(metric: Metric) -> Column:
    def cell(view: Row) -> Cell:
        row = view["verdicts"].get(metric.name)
        if row is None:
            return Cell()
        note = counted(row["n"], "day" if row["view"] == "daily" else "experiment")
        if interval := formats.between(row["r_low"], row["r_high"], formats.correlation):
            note = f"{formats.correlation(row['r'])} ({interval}), {note}"
        return verdict_cell(row) | Cell(note=note, hint=row["reason"])

    return Column(metric.name, metric.label, style="group", details=cell)


def _model_column(context: PageContext, line_task: LineTaskSelection, title: str) -> Column:
    def cell(row: Row) -> Cell:
        pair = {"models": [row["model"], row["baseline"]], "from": row["from"], "to": row["to"], "days": None}
        href = f"{context.address.changed(**pair)}#daily" if row["model"] in line_task.colours else None
        return Cell(
            colour=line_task.colour(row["model"]),
            note=f"against {row['baseline']}",
            hint=row["model"],
            href=href,
        )

    return Column("model", title, style="name", details=cell)


def _span(row: Row) -> Cell:
    return Cell(note="running" if row.get("running") else row["to"] and f"to {formats.day(row['to'])}")


def experiments_card(context: PageContext, line_task: LineTaskSelection, metric: Metric) -> Child:
    def remarks(row: Row) -> Cell:
        split = "Traffic split changed"
        if row["first_share"] is not None and row["last_share"] is not None:
            split += f" ({row['first_share']:.0%} to {row['last_share']:.0%})"
        origin = f"{row['source']} ({row['basis']})" if row["source"] else row["origin"]
        notes = [split if row["split_changed"] else None, row["reason"]]
        return Cell(text=origin, note="; ".join(filter(None, notes)))

    lifts = context.cached(queries.lifts, context.config, line_task.rows())
    columns = [
        _model_column(context, line_task, "Challenger"),
        Column("from", "From", formats.day, "minor", _span),
        number_column(f"{metric.name}_delta", f"{metric.label} difference", formats.difference_in(metric)),
        number_column(
            "relaimpr", "RelaImpr", formats.lift, style="minor", hint="Relative gain in AUC above 0.5"
        ),
        number_column("online_lift", f"{rate_name(line_task.task)} lift", formats.lift),
    ]
    if lifts["per_impression_lift"].notna().any():
        columns.append(
            number_column("per_impression_lift", "Lift per impression", formats.lift, style="minor")
        )
    return table_card(
        context,
        "experiments",
        "Experiments",
        "Each challenger against its baseline on the same days, with 95% intervals.",
        records(lifts)[::-1],
        [*columns, Column("source", "Source and remarks", style="prose group", details=remarks)],
        if_empty="No two models have shared this line's traffic yet. Finished tests can be imported with "
        "[[past_experiments]].",
    )


def forecasts_card(context: PageContext, line_task: LineTaskSelection) -> Child:
    def grounds(row: Row) -> Cell:
        if row["lift"] is None:
            return Cell(text="No forecast", note=row["reason"])
        held = f"{row['past_covered']} of {row['past_forecasts']} past forecasts held"
        notes = [held if row["past_forecasts"] else None, row["reason"]]
        return Cell(text=counted(row["experiments"], "experiment"), note="; ".join(filter(None, notes)))

    return table_card(
        context,
        "forecasts",
        "Forecasts",
        "The online lift to expect from a candidate that has offline results and no traffic yet.",
        records(context.cached(queries.forecasts, line_task.rows())),
        [
            _model_column(context, line_task, "Candidate"),
            number_column("auc_delta", "AUC difference", formats.difference_in(METRICS["auc"])),
            number_column("lift", f"Expected {rate_name(line_task.task)} lift", formats.lift),
            number_column("chance_positive", "Chance of a gain", formats.chance),
            Column("experiments", "Based on", style="prose group", details=grounds),
        ],
        if_empty="No candidate is waiting. Score one on the same rows as the baseline, and it appears here.",
    )


def forecast_record_card(context: PageContext, line_task: LineTaskSelection) -> Child:
    record = context.cached(queries.forecast_record, line_task.rows())
    if record.empty:
        return None

    def outcome(row: Row) -> Cell:
        return Cell(text="Held", tone="good") if row["covered"] else Cell(text="Missed", tone="bad")

    return table_card(
        context,
        "record",
        "How forecasts have done",
        "Each experiment's forecast, made from earlier experiments only, beside what happened.",
        records(record)[::-1],
        [
            _model_column(context, line_task, "Challenger"),
            Column("from", "From", formats.day, "minor", _span),
            number_column("lift", "Forecast lift", formats.lift),
            number_column("online_lift", "Actual lift", formats.lift),
            Column("covered", "Interval", style="number", details=outcome),
        ],
        page_size=5,
    )
