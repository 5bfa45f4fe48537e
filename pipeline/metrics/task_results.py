"""The engine's sums for one task in one group, as that task's part of the day's results."""

import numpy as np

from ...models.results import DayResults, Row
from ..common.phrase import Phrase
from .engine.sort_plan import ALL_ROWS, SortPlan
from .engine.stages import TaskSums
from .segment import ScoredSegment, Segment
from .table_rows import curve_row, offline_row, online_row, pair_row, slice_row


def task_results(sums: TaskSums, *, served: bool) -> DayResults:
    group, screening = sums.group, sums.screening
    failed = [(group.business_line, model, sums.task.name) for model in screening.failed]
    results = DayResults(group.day, 0, problems=screening.problems, failed=failed)
    if sums.plan:
        for model in range(len(sums.plan.scores)):
            _add_model(sums, sums.plan, model, results)
        _add_pairs(sums, sums.plan, results)
    if screening.online:
        results.online.append(_key(sums) | _online(sums) | {"served": served})
    return results


def _add_model(sums: TaskSums, plan: SortPlan, model: int, results: DayResults) -> None:
    own_name, sampling_rate = plan.scores[model].model, sums.task.sampling_rate
    key = _key(sums, own_name)
    row = key | {
        "basis": "shared" if own_name else "served",
        "excluded": sums.profile.excluded(sums.screening.scored[model]),
        "sampling_rate": sampling_rate if sampling_rate < 1 else None,
    }
    if model not in sums.models:
        results.offline.append(row | {"rows": 0, "positives": 0, "reason": Phrase("metrics.no_rows")})
        return
    whole = _segment(sums, model, ALL_ROWS)
    results.offline.append(row | offline_row(whole))
    results.curves.append(key | curve_row(whole))
    for name, _, values, first in plan.slices:
        for place in np.flatnonzero(_has_rows(sums, model)[first : first + len(values)]).tolist():
            segment = _segment(sums, model, first + place)
            results.slices.append(key | {"slice": name, "value": values[place]} | slice_row(segment))


def _add_pairs(sums: TaskSums, plan: SortPlan, results: DayResults) -> None:
    for (first, second), products in sums.pair_products.items():
        common = plan.pair_segments[first, second]
        if _has_rows(sums, first)[common]:
            key = _key(sums, plan.scores[first].model) | {"other": plan.scores[second].model}
            results.pairs.append(
                key | pair_row(_segment(sums, first, common), _segment(sums, second, common), products)
            )


def _online(sums: TaskSums) -> Row:
    task, profile = sums.task, sums.profile
    if sums.online:
        row = online_row(Segment(sums.online, ALL_ROWS, task.sampling_rate, profile.has_users))
    else:
        row = {"trials": 0, "events": 0, "reason": Phrase("metrics.no_trials", event=task.over)}
    return row | {"impressions": profile.impressions if task.over else row["trials"]}


def _key(sums: TaskSums, model: str = "") -> Row:
    return {
        "business_line": sums.group.business_line,
        "task": sums.task.name,
        "model": model or sums.group.model,
    }


def _segment(sums: TaskSums, model: int, index: int) -> ScoredSegment:
    return ScoredSegment(*sums.models[model], index, sums.task.sampling_rate, sums.profile.has_users)


def _has_rows(sums: TaskSums, model: int) -> np.ndarray:
    """By segment."""
    user_sums, _ = sums.models[model]
    return user_sums.counts.sum(axis=1) > 0
