"""The tables of the Tracking page."""

from collections.abc import Callable

import pandas as pd
from sqlalchemy import Connection

from ...models import tracking
from ...pipeline.config.tasks import rate_name
from ...pipeline.tracking.intervals import counted
from .. import formats
from ..components import Child
from ..formats import Row
from ..history import METRICS
from ..subject import Subject
from ..table import Cell, Column, number, table_card, verdict_cell
from ..visit import Visit


def comparison(visit: Visit, subject: Subject, verdicts: pd.DataFrame) -> Child:
    views: dict[tuple[str, str | None, str | None], Row] = {}
    for found in formats.records(verdicts):
        key = (found["view"], found["business_line"], found["model"])
        views.setdefault(key, {"view": _view_name(found), "found": {}, "first": found})
        views[key]["found"][found["metric"]] = found
    rows = sorted(
        views.values(), key=lambda view: (view["first"]["view"] != "lift", _minus_days(view["first"]))
    )

    def swatch(view: Row) -> Cell:
        model = view["first"]["model"]
        return Cell(colour=subject.colour(model)) if model else Cell()

    return table_card(
        visit,
        "verdicts",
        "Which offline metric to believe",
        f"Each metric's correlation with {rate_name(subject.task)} on a scale from −1 to +1, signed so that "
        "further right is always better.",
        verdicts,
        [Column("view", "View", style="name", more=swatch), *map(_metric_column, METRICS)],
        rows=rows,
        if_empty="There are no verdicts yet.",
        page_size=6,
    )


def _minus_days(found: Row) -> int:
    return -found["n"] if found["view"] == "daily" else 0


def _view_name(found: Row) -> str:
    if found["view"] == "daily":
        return f"{found['model']}, day to day"
    return "Experiments in this line" if found["business_line"] else "Experiments in all lines"


def _metric_column(metric: str) -> Column:
    def cell(view: Row) -> Cell:
        found = view["found"].get(metric)
        if found is None:
            return Cell()
        note = counted(found["n"], "day" if found["view"] == "daily" else "experiment")
        if interval := formats.between(found["r_low"], found["r_high"], formats.correlation):
            note = f"{formats.correlation(found['r'])} ({interval}), {note}"
        return verdict_cell(found) | Cell(note=note, hint=found["reason"])

    return Column(metric, METRICS[metric], style="group", more=cell)


def _model_column(visit: Visit, subject: Subject, title: str) -> Column:
    def cell(row: Row) -> Cell:
        pair = {"models": [row["model"], row["baseline"]], "from": row["from"], "to": row["to"], "days": None}
        href = f"{visit.address.changed(**pair)}#daily" if row["model"] in subject.line.colours else None
        return Cell(
            colour=subject.colour(row["model"]),
            note=f"against {row['baseline']}",
            hint=row["model"],
            href=href,
        )

    return Column("model", title, style="name", more=cell)


def _span(row: Row) -> Cell:
    return Cell(note="running" if row.get("running") else row["to"] and f"to {formats.day(row['to'])}")


def experiments(visit: Visit, subject: Subject, lifts: pd.DataFrame, metric: str) -> Child:
    def remarks(row: Row) -> Cell:
        split = "Traffic split changed"
        if row["first_share"] is not None and row["last_share"] is not None:
            split += f" ({row['first_share']:.0%} to {row['last_share']:.0%})"
        origin = f"{row['source']} ({row['basis']})" if row["source"] else row["origin"]
        notes = [split if row["split_changed"] else None, row["reason"]]
        return Cell(text=origin, note="; ".join(filter(None, notes)))

    columns = [
        _model_column(visit, subject, "Challenger"),
        Column("from", "From", formats.day, "minor", _span),
        number(f"{metric}_delta", f"{METRICS[metric]} difference", formats.difference),
        number("relaimpr", "RelaImpr", formats.lift, style="minor", hint="Relative gain in AUC above 0.5"),
        number("online_lift", f"{rate_name(subject.task)} lift", formats.lift),
    ]
    if lifts["per_impression_lift"].notna().any():
        columns.append(number("per_impression_lift", "Lift per impression", formats.lift, style="minor"))
    return table_card(
        visit,
        "experiments",
        "Experiments",
        "Each challenger against its baseline on the same days, with 95% intervals.",
        lifts.iloc[::-1],
        [*columns, Column("source", "Source and remarks", style="prose group", more=remarks)],
        if_empty="No two models have shared this line's traffic yet. Finished tests can be imported with "
        "[[past_experiments]].",
    )


def forecasts(visit: Visit, subject: Subject) -> Child:
    def grounds(row: Row) -> Cell:
        if row["lift"] is None:
            return Cell(text="No forecast", note=row["reason"])
        held = f"{row['past_covered']} of {row['past_forecasts']} past forecasts held"
        notes = [held if row["past_forecasts"] else None, row["reason"]]
        return Cell(text=counted(row["experiments"], "experiment"), note="; ".join(filter(None, notes)))

    return table_card(
        visit,
        "forecasts",
        "Forecasts",
        "The online lift to expect from a candidate that has offline figures and no traffic yet.",
        visit.cached(read_table, tracking.forecasts, subject.name, subject.task),
        [
            _model_column(visit, subject, "Candidate"),
            number("auc_delta", "AUC difference", formats.difference),
            number("lift", f"Expected {rate_name(subject.task)} lift", formats.lift),
            number("chance_positive", "Chance of a gain", formats.chance),
            Column("experiments", "Based on", style="prose group", more=grounds),
        ],
        if_empty="No candidate is waiting. Score one on the same rows as the baseline, and it appears here.",
    )


def forecast_record(visit: Visit, subject: Subject) -> Child:
    record = visit.cached(read_table, tracking.forecast_record, subject.name, subject.task)
    if record.empty:
        return None

    def outcome(row: Row) -> Cell:
        return Cell(text="Held", tone="good") if row["covered"] else Cell(text="Missed", tone="bad")

    return table_card(
        visit,
        "record",
        "How forecasts have done",
        "Each experiment's forecast, made from earlier experiments only, beside what happened.",
        record.iloc[::-1],
        [
            _model_column(visit, subject, "Challenger"),
            Column("from", "From", formats.day, "minor", _span),
            number("lift", "Forecast lift", formats.lift),
            number("online_lift", "Actual lift", formats.lift),
            Column("covered", "Interval", style="number", more=outcome),
        ],
        page_size=5,
    )


def read_table(conn: Connection, read: Callable[..., pd.DataFrame], line: str, task: str) -> pd.DataFrame:
    return read(conn, business_line=line, task=task)
