"""Take an outcome's AUC out of a day's offline results, where its amounts cannot be trusted."""

from ....models.results import DayResults, Row
from ...common.metrics.auc import outcome_auc
from ...common.phrase import Phrase


def drop_outcome_auc(results: DayResults, outcome: str, label_log: str) -> None:
    metric = outcome_auc(outcome).name
    for row in (*results.offline, *results.slices, *results.pairs, *results.slice_pairs):
        row.update({field: None for field in row if f"{field}_".startswith(f"{metric}_")})
    reason = Phrase("runs.unknown_amounts", outcome=outcome, event=label_log)
    for row in (*results.offline, *results.slices):
        if metric in row:
            row["reason"] = Phrase("metrics.several", reasons=[*_reasons_of_others(row, metric), reason])


def _reasons_of_others(row: Row, metric: str) -> list[Phrase]:
    """The engine took the amounts as they came, and may have found that no positive has one."""
    if not (given := row.get("reason")):
        return []
    reasons = []
    for reason in given.parameters.get("reasons", [given]):
        if metric not in (metrics := reason.parameters.get("metrics", ())):
            reasons.append(reason)
        elif others := [name for name in metrics if name != metric]:
            reasons.append(Phrase(reason.code, **reason.parameters | {"metrics": others}))
    return reasons
