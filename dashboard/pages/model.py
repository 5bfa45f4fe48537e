"""Model: one model on one day, with a second beside it."""

from collections.abc import Callable

import pandas as pd

from ...pipeline import queries
from ...pipeline.common.metric import Metric
from ...pipeline.common.metrics import COMPARED_METRICS, METRICS
from ...pipeline.config.tasks import rate_name
from ...pipeline.job.plan import NEEDS_ACCEPTING
from ...pipeline.metrics import curves
from ...pipeline.queries import Row, records
from .. import formats
from ..charts.curves import calibration_chart, distribution_chart, roc_chart
from ..colours import Stroke
from ..components import filters
from ..components.cards import Child, callout, card, card_row, empty, heading, inline, link, plot, tile
from ..components.line_task import LineTaskSelection, choose_line_task
from ..components.table import Cell, Column, Downloads, number_column, table_card
from ..components.threshold import choose_step, threshold_card
from ..context import PageContext
from ..formats import counted
from .model_choice import ModelChoice, choose_day, choose_models, day_controls

_METRICS_ON_A_PHONE = 2  # columns; the first of the list are kept

DOWNLOADS: Downloads = {
    "models": lambda context: _for_chosen_models(context, lambda _, choice: choice.offline),
    "slices": lambda context: _for_chosen_models(context, _slices),
}


def render(context: PageContext) -> list[Child]:
    line_task = choose_line_task(context)
    controls = line_task.controls(context)
    days = line_task.days("offline")
    if days is None:
        lack = "There are no offline results for this task. They come from an [[offline]] source."
        return _without_results(controls, lack)
    day = choose_day(context, line_task.task, *days)
    controls.append(day_controls(context, day, *days))
    choice = choose_models(context, line_task, day)
    problems = context.cached(queries.day_problems, day, NEEDS_ACCEPTING)
    if choice is None:
        sources = {source.name for source in context.config.offline}
        causes = [_problem_callout(context, row) for row in problems if row["source"] in sources]
        lack = f"No results for {formats.day(day)}. They run from {formats.between(*days, formats.day)}."
        return [*_without_results(controls, lack), *causes]

    results = {row["model"]: row for row in records(choice.offline)}
    own = results[choice.model]
    origin = f"from {choice.source}, {formats.BASES[own['basis']]}"
    return [
        heading(
            f"{choice.model} on {formats.day(day)}",
            formats.listed(line_task.line, rate_name(line_task.task), origin),
        ),
        filters.bar(*controls, *choice.controls(context)),
        *_caveats(context, own, [row for row in problems if row["source"] == choice.source]),
        _tiles(own),
        _against_rival(context, choice, own) if choice.rival else None,
        *_curve_cards(context, line_task, choice, own),
        _slices_card(context, line_task, choice),
        table_card(
            context,
            "models",
            "All models that day",
            "Each metric from this source, with 95% intervals.",
            list(results.values()),
            [_model_column(context, line_task), *_result_columns()],
        ),
    ]


def _for_chosen_models(
    context: PageContext, read: Callable[[PageContext, ModelChoice], pd.DataFrame]
) -> pd.DataFrame | None:
    line_task = choose_line_task(context)
    days = line_task.days("offline")
    choice = days and choose_models(context, line_task, choose_day(context, line_task.task, *days))
    return read(context, choice) if choice else None


def _without_results(controls: list[Child], why: str) -> list[Child]:
    title = heading("Model", "How one model ranked and predicted on one day.")
    return [title, filters.bar(*controls), empty(why)]


def _problem_callout(context: PageContext, attempt: Row) -> Child:
    runs = context.address.to(
        "runs", source=attempt["source"], **{"from": attempt["day"], "to": attempt["day"]}
    )
    words = f"{formats.label(attempt['status'])} in {attempt['source']}: {attempt['error']}. "
    return callout([words, link("See the runs", runs)], formats.tone(attempt["status"]))


def _caveats(context: PageContext, own: Row, problems: list[Row]) -> list[Child]:
    # A gap in a label log concerns only the tasks that it leaves provisional.
    problems = [row for row in problems if row["status"] != "provisional" or own["provisional"]]
    caveats = []
    if own["provisional"] and not any(row["status"] == "provisional" for row in problems):
        caveats.append("Labels for this day are still arriving, so these results will change.")
    if own["partial"]:
        caveats.append("The log covers only part of this day.")
    if settings := own["earlier_settings"]:
        caveats.append(f"This day was measured before a change of {settings}, and was not redone.")
    if own["auc"] is not None and own["auc_se"] is None and own["basis"] != "reported":
        caveats.append("One class has too few users to give this AUC an interval, so it may be far off.")
    return [*(_problem_callout(context, row) for row in problems), *map(callout, caveats)]


def _tiles(own: Row) -> Child:
    # A log's day lacks a metric with no reason only if it was read before aucwatch had that metric.
    absent = "Not given by this source" if own["basis"] == "reported" else "Not computed for this day"

    def of(name: str, title: str, write: formats.Format, *notes: str | None) -> Child:
        if own[name] is None:
            return tile(title, formats.NULL, own["reason"] or absent)
        margin = formats.margin(own.get(f"{name}_se"), write)
        return tile(title, write(own[name]), formats.listed(margin, *notes))

    def of_metric(metric: Metric) -> Child:
        coverage = own.get(f"{metric.name}_coverage")
        note = _hint(metric) if coverage is None else f"covers {coverage:.0%} of rows"
        return of(metric.name, metric.label, formats.level_of(metric), note)

    positives = None if own["positives"] is None else counted(int(own["positives"]), "positive")
    left_out = f"{formats.count(own['excluded'])} left out" if own["excluded"] else None
    rows = of("rows", "Rows", formats.count, positives, left_out)
    return card_row(*map(of_metric, METRICS.values()), rows, style="tiles")


def _hint(metric: Metric) -> str:
    return formats.listed(metric.hint, "lower is better" if metric.better == "lower" else None)


def _against_rival(context: PageContext, choice: ModelChoice, own: Row) -> Child:
    for pair in records(context.cached(queries.pairs, context.config, choice.selection)):
        if {pair["model"], pair["other"]} == set(choice.models) and (gaps := _gaps(pair, choice.model)):
            rows = formats.count(pair["rows"])
            words = (
                f"On the same {rows} rows, {choice.model} differs from {choice.rival} by {', '.join(gaps)}."
            )
            return callout(words, "info")
    if own["basis"] != "served":
        return None
    return callout(
        "Each model scored its own traffic here, so the higher curve need not be the better model.", "info"
    )


def _gaps(pair: Row, model: str) -> list[str]:
    """In each metric, `model` minus the other of the pair, which is stored in either order."""
    sign = 1 if pair["model"] == model else -1
    gaps = []
    for name, metric in COMPARED_METRICS.items():
        if (delta := pair[f"{name}_delta"]) is not None:
            write = formats.difference_in(metric)
            parts = (write(sign * delta), formats.margin(pair[f"{name}_delta_se"], write), metric.label)
            gaps.append(" ".join(filter(None, parts)))
    return gaps


def _curve_cards(
    context: PageContext, line_task: LineTaskSelection, choice: ModelChoice, own: Row
) -> list[Child]:
    stored = {row["model"]: row for row in records(context.cached(queries.curves, choice.selection))}
    if choice.model not in stored or own["auc"] is None:
        why = "this source gives only AUC, not scored rows" if own["basis"] == "reported" else own["reason"]
        return [empty(f"No curves for this day: {why or 'none were stored'}.")]
    strokes = line_task.strokes([model for model in choice.models if model in stored])
    rocs = [(model, stroke, curves.roc(stored[model])) for model, stroke in strokes.items()]
    bins = [
        (model, stroke, curves.calibration_bins(stored[model]))
        for model, stroke in strokes.items()
        if stored[model]["predicted"]
    ]
    _, own_stroke, own_roc = rocs[0]
    step = choose_step(context, own_roc)
    legend = inline(filters.chip(model, stroke) for model, stroke in strokes.items())
    classes = inline(
        [filters.chip("Positives", Stroke(own_stroke.colour)), filters.chip("Negatives", Stroke())]
    )
    return [
        card_row(
            card(
                "ROC curve",
                "Positives caught against negatives let through, at every threshold; its area is the AUC.",
                legend,
                plot("roc", roc_chart(rocs, step)),
            ),
            threshold_card(own_roc, step),
        ),
        card_row(
            card(
                "Calibration",
                "Observed against predicted rates; a model below the diagonal promises too much.",
                *([legend, plot("calibration", calibration_chart(bins))] if bins else []),
                None if bins else empty("These scores are not probabilities."),
            ),
            card(
                "Score distributions",
                "The scores given to each class, drawn with equal areas; less overlap is a higher AUC.",
                classes,
                plot("scores", distribution_chart(curves.histogram(stored[choice.model]), own_stroke)),
            ),
        ),
    ]


def _model_column(context: PageContext, line_task: LineTaskSelection) -> Column:
    def cell(row: Row) -> Cell:
        href = context.address.changed(model=row["model"], threshold=None)
        return Cell(colour=line_task.colour(row["model"]), href=href, hint=row["model"])

    return Column("model", "Model", style="name", details=cell)


def _result_columns() -> list[Column]:
    columns = [
        number_column("rows", "Rows", formats.count),
        number_column("positives", "Positives", formats.count, style="minor"),
    ]
    for place, metric in enumerate(METRICS.values()):
        style = "" if place < _METRICS_ON_A_PHONE else "minor"
        write = formats.level_of(metric)
        columns.append(number_column(metric.name, metric.label, write, style=style, hint=_hint(metric)))
    return columns


def _slices(context: PageContext, choice: ModelChoice) -> pd.DataFrame:
    return context.cached(queries.slices, context.config, choice.selection).sort_values(
        ["slice", "value"], kind="stable"
    )


def _slices_card(context: PageContext, line_task: LineTaskSelection, choice: ModelChoice) -> Child:
    names = [Column("slice", "Slice"), Column("value", "Value", style="name")]
    if choice.rival:
        names.append(_model_column(context, line_task))
    return table_card(
        context,
        "slices",
        "Slices",
        "The same metrics within each value of a sliced column, with 95% intervals.",
        records(_slices(context, choice)),
        [*names, *_result_columns()],
        if_empty='No slices. List columns in the source, as in slices = ["platform"].',
    )
