"""Model: one model on one day, with a second beside it."""

from datetime import date, timedelta
from typing import Any

import pandas as pd
from dash import html

from ...models import reads
from ...pipeline.config.tasks import rate_name
from ...pipeline.metrics import curves
from ...pipeline.tracking.choice import preferred_source
from ...pipeline.tracking.intervals import counted
from .. import filters, formats
from ..charts.curves import calibration_figure, distribution_figure, roc_figure
from ..colours import Stroke
from ..components import Child, callout, card, chart, empty, heading, inline, row, tile
from ..formats import Row
from ..subject import Subject, choose_subject
from ..table import Cell, Column, number, table_card
from ..threshold import choose_step, threshold_card
from ..visit import Visit

_NOBODY = "(none)"
_LEAD = "How one model ranked and predicted on one day."
_FIGURES = (
    number("rows", "Rows", formats.count),
    number("positives", "Positives", formats.count, style="minor"),
    number("auc", "AUC", formats.decimal),
    number("gauc", "GAUC", formats.decimal, hint="AUC within each user"),
    number("ne", "NE", formats.decimal, style="minor", hint="Normalised entropy; lower is better"),
    number("calibration", "Calibration", formats.short_decimal, hint="Predicted over observed"),
)


def render(visit: Visit) -> list[Child]:
    subject = choose_subject(visit)
    controls = subject.controls(visit)
    days = subject.days("offline")
    if days is None:
        lack = "There are no offline figures for this task. They come from an [[offline]] source."
        return [heading("Model", _LEAD), filters.bar(*controls), empty(lack)]
    day = visit.day("day") or _newest_final_day(visit, subject.task, *days)
    controls += _day_controls(visit, day, *days)
    that_day: reads.Filters = {"business_line": subject.name, "task": subject.task, "first": day, "last": day}
    offline = reads.offline(visit.conn, **that_day)
    if offline.empty:
        lack = f"No figures for {formats.day(day)}. They run from {formats.between(*days, formats.day)}."
        return [heading("Model", _LEAD), filters.bar(*controls), empty(lack)]

    model, versus, source = _choose_models(visit, offline, controls)
    offline = offline[offline["source"] == source].sort_values("rows", ascending=False)
    figures = {found["model"]: found for found in formats.records(offline)}
    models = [model, versus] if versus else [model]
    that_day |= {"source": source, "model": models}
    stored = {found["model"]: found for found in formats.records(reads.curves(visit.conn, **that_day))}
    drawn = [(name, pen, stored[name]) for name, pen in subject.strokes(models).items() if name in stored]
    own = figures[model]
    lead = f"{subject.name} · {rate_name(subject.task)} · from {source}, {formats.BASES[own['basis']]}"
    return [
        heading(f"{model} on {formats.day(day)}", lead),
        filters.bar(*controls),
        *_caveats(own),
        _tiles(own),
        _against(own, figures[versus], reads.pairs(visit.conn, **that_day)) if versus else None,
        *(_curve_cards(visit, drawn) if model in stored and own["auc"] is not None else [_no_curves(own)]),
        _slices_card(visit, subject, reads.slices(visit.conn, **that_day), compared=bool(versus)),
        table_card(
            visit,
            "models",
            "All models that day",
            "Headline figures from this source, with 95% intervals.",
            offline,
            [_model_column(visit, subject), *_FIGURES],
        ),
    ]


def _newest_final_day(visit: Visit, task: str, first: date, last: date) -> date:
    """While conversions are still arriving, every model seems to promise too many."""
    provisional_from = visit.config.first_provisional_days(visit.config.today()).get(task)
    return (
        min(last, provisional_from - timedelta(1)) if provisional_from and provisional_from > first else last
    )


def _day_controls(visit: Visit, day: date, first: date, last: date) -> list[Child]:
    def step(arrow: str, words: str, days: int) -> Child:
        target = min(max(day + timedelta(days), first), last)
        name: dict[str, Any] = {"title": words, "aria-label": words}
        return html.A(arrow, href=visit.address.changed(day=target), className="button", **name)

    picker = filters.day_input("Day", "day", day, visit.address.changed(), first, last)
    return [html.Div([picker, step("‹", "Day before", -1), step("›", "Day after", 1)], className="stepper")]


def _choose_models(visit: Visit, offline: pd.DataFrame, controls: list[Child]) -> tuple[str, str | None, str]:
    """The model, its rival and their source. Adds their controls."""
    usual = offline[offline["source"] == preferred_source(offline)]
    by_size = pd.concat([usual.sort_values("rows", ascending=False), offline])["model"].unique().tolist()
    model = visit.choose("model", by_size, by_size[0])
    own = offline[offline["model"] == model]
    sources = {name: f"{name} ({basis})" for name, basis in zip(own["source"], own["basis"], strict=True)}
    source = visit.choose("source", list(sources), str(preferred_source(own)))
    peers = set(offline["model"][offline["source"] == source]) - {model}
    rivals = [name for name in by_size if name in peers]
    # The rival may just have been made the model.
    default = rivals[0] if rivals else _NOBODY
    versus = (
        default
        if visit.address.get("versus") == model
        else visit.choose("versus", [*rivals, _NOBODY], default)
    )
    controls += [
        filters.select(
            visit, "Model", "model", model, {name: name for name in sorted(by_size)}, ["threshold"]
        ),
        filters.select(
            visit, "Compare with", "versus", versus, {name: name for name in [_NOBODY, *sorted(rivals)]}
        ),
        filters.select(visit, "Source", "source", source, sources) if len(sources) > 1 else None,
    ]
    return model, None if versus == _NOBODY else versus, source


def _caveats(own: Row) -> list[Child]:
    caveats = {
        "provisional": "Labels for this day are still arriving, so these figures will change.",
        "partial": "The log covers only part of this day.",
    }
    if changed := own["earlier_settings"]:
        caveats["earlier_settings"] = (
            f"This day was measured before a change of {changed}, and was not redone."
        )
    if own["auc"] is not None and own["auc_se"] is None and own["basis"] != "reported":
        caveats["auc"] = "One class has too few users to give this AUC an interval, so it may be far off."
    return [callout(words) for field, words in caveats.items() if own[field] is not False]


def _tiles(own: Row) -> Child:
    def headline(name: str, key: str, write: formats.Format, meaning: str) -> Child:
        if own[key] is None:
            return tile(name, formats.NULL, own["reason"] or "Not given by this source")
        return tile(name, write(own[key]), formats.listed(formats.margin(own.get(f"{key}_se")), meaning))

    covered = f"covers {own['gauc_coverage']:.0%} of rows" if own["gauc_coverage"] is not None else ""
    left_out = f"{formats.count(own['excluded'])} left out" if own["excluded"] else None
    positives = None if own["positives"] is None else counted(int(own["positives"]), "positive")
    return row(
        headline("AUC", "auc", formats.decimal, "0.5 is chance"),
        headline("GAUC", "gauc", formats.decimal, covered),
        headline("Normalised entropy", "ne", formats.decimal, "lower is better"),
        headline("Calibration", "calibration", formats.short_decimal, "predicted over observed"),
        headline("Rows", "rows", formats.count, formats.listed(positives, left_out)),
        style="tiles",
    )


def _against(own: Row, rival: Row, pairs: pd.DataFrame) -> Child:
    for pair in formats.records(pairs):
        if {pair["model"], pair["other"]} == {own["model"], rival["model"]} and pair["auc_delta"] is not None:
            delta = pair["auc_delta"] if pair["model"] == own["model"] else -pair["auc_delta"]
            gap = f"{formats.difference(delta)} {formats.margin(pair['auc_delta_se'])}".strip()
            rows = formats.count(pair["rows"])
            return callout(
                f"On the same {rows} rows, {own['model']} differs from {rival['model']} by {gap} AUC.", "info"
            )
    if own["basis"] != "served":
        return None
    return callout(
        "Each model scored its own traffic here, so the higher curve need not be the better model.", "info"
    )


def _no_curves(own: Row) -> Child:
    why = "this source gives only AUC, not scored rows" if own["basis"] == "reported" else own["reason"]
    return empty(f"No curves for this day: {why or 'none were stored'}.")


def _curve_cards(visit: Visit, drawn: list[tuple[str, Stroke, Row]]) -> list[Child]:
    _, stroke, own = drawn[0]
    rocs = [(name, pen, curves.roc(curve)) for name, pen, curve in drawn]
    step = choose_step(visit, rocs[0][2])
    bins = [(name, pen, curves.calibration_bins(curve)) for name, pen, curve in drawn if curve["predicted"]]
    legend = inline(filters.chip(name, pen) for name, pen, _ in drawn)
    classes = inline([filters.chip("Positives", Stroke(stroke.colour)), filters.chip("Negatives", Stroke())])
    return [
        row(
            card(
                "ROC curve",
                "Positives caught against negatives let through, at every threshold; its area is the AUC.",
                legend,
                chart("roc", roc_figure(rocs, step)),
            ),
            threshold_card(rocs[0][2], step),
        ),
        row(
            card(
                "Calibration",
                "Observed against predicted rates; a model below the diagonal promises too much.",
                *([legend, chart("calibration", calibration_figure(bins))] if bins else []),
                None if bins else empty("These scores are not probabilities."),
            ),
            card(
                "Score distributions",
                "The scores given to each class, drawn with equal areas; less overlap is a higher AUC.",
                classes,
                chart("scores", distribution_figure(curves.histogram(own), stroke)),
            ),
        ),
    ]


def _model_column(visit: Visit, subject: Subject) -> Column:
    def cell(found: Row) -> Cell:
        href = visit.address.changed(model=found["model"], threshold=None)
        return Cell(colour=subject.colour(found["model"]), href=href, hint=found["model"])

    return Column("model", "Model", style="name", more=cell)


def _slices_card(visit: Visit, subject: Subject, slices: pd.DataFrame, *, compared: bool) -> Child:
    names = [Column("slice", "Slice"), Column("value", "Value", style="name")]
    return table_card(
        visit,
        "slices",
        "Slices",
        "The same figures within each value of a sliced column, with 95% intervals.",
        slices.sort_values(["slice", "value"], kind="stable"),
        [*names, *([_model_column(visit, subject)] if compared else []), *_FIGURES],
        if_empty='No slices. List columns in the source, as in slices = ["platform"].',
    )
