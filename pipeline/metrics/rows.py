"""Cells as rows of the store's tables, with a reason wherever a figure is undefined."""

import numpy as np

from ...models.results import Row
from ..common.buckets import pack
from .engine import clusters as c
from .engine.rank import PREDICTED, WEIGHT
from .estimates import Cell, Estimate, RankedCell, root


def _value(estimate: Estimate | None) -> float | None:
    return None if estimate is None else estimate.value


def headline_row(cell: RankedCell) -> Row:
    return {
        "rows": cell.rows,
        "positives": cell.positive_rows,
        "auc": _value(cell.auc),
        "auc_se": cell.error(cell.auc),
        "gauc": _value(cell.gauc),
        "gauc_se": cell.error(cell.gauc),
        "gauc_coverage": cell.counts[c.GAUC_ROWS] / cell.rows if cell.has_users else None,
        "logloss": cell.sums[c.LOSS] / cell.weight if cell.probabilities else None,
        "ne": _value(cell.ne),
        "ne_se": cell.error(cell.ne),
        "calibration": cell.predicted / cell.positive if cell.probabilities and cell.positive else None,
        "weight": cell.weight,
        "base_rate": cell.rate.value,
        "mean_score": cell.predicted / cell.weight if cell.probabilities or cell.kept == 1 else None,
        "reason": "; ".join(_reasons(cell)) or None,
    }


def _reasons(cell: RankedCell) -> list[str]:
    reasons = []
    if cell.auc is None:
        reasons.append(f"one class only: no {'negatives' if cell.positive else 'positives'}")
    else:
        if cell.auc.correction is None:
            reasons.append(f"no error: a class has only one {'user' if cell.has_users else 'row'}")
        if cell.gauc is None:
            reasons.append(
                f"no GAUC: {'no user has both classes' if cell.has_users else 'rows have no user'}"
            )
        elif cell.gauc.correction is None:
            reasons.append("no GAUC error: only one user has both classes")
    if not cell.probabilities:
        reasons.append("no log loss, NE or calibration: scores lie outside [0, 1]")
    return reasons


def offline_row(cell: RankedCell) -> Row:
    return headline_row(cell) | {
        "min_score": cell.low,
        "max_score": cell.high,
        "auc_buckets": cell.buckets(cell.auc),
        "gauc_buckets": cell.buckets(cell.gauc),
        "ne_buckets": cell.buckets(cell.ne),
    }


def curve_row(cell: RankedCell) -> Row:
    used = np.isfinite(cell.ranks.bin_low)
    bins = cell.ranks.bins[used] / [[cell.kept], [1]]
    negatives, positives = bins[..., WEIGHT].T
    predicted = bins[..., PREDICTED].sum(axis=1) / (negatives + positives)
    return {
        "thresholds": cell.ranks.bin_low[used].tolist(),
        "max_score": cell.high,
        "positives": positives.tolist(),
        "negatives": negatives.tolist(),
        "predicted": predicted.tolist() if cell.probabilities else None,
    }


def pair_row(first: RankedCell, second: RankedCell, products: np.ndarray) -> Row:
    """Both cells hold the same rows; `products` are those of the first's user sums with the second's."""
    row: Row = {"rows": first.rows, "auc": _value(first.auc), "other_auc": _value(second.auc)}
    for name in ("auc", "gauc", "ne"):
        mine, other = getattr(first, name), getattr(second, name)
        if mine is None or other is None:
            continue
        row[f"{name}_delta"] = mine.value - other.value
        if first.has_users:
            row[f"{name}_delta_buckets"] = pack(first.influence(mine) - second.influence(other))
        if (covariance := mine.covariance(other, products)) is not None:
            variances = mine.covariance(mine, first.products) + other.covariance(other, second.products)
            row[f"{name}_delta_se"] = root(variances - 2 * covariance)
            if name == "auc":
                row["auc_covariance"] = covariance
    return row


def online_row(cell: Cell) -> Row:
    error = cell.error(cell.rate)
    return {
        "trials": cell.weight,
        "events": cell.positive,
        "rate": cell.rate.value,
        "rate_se": error,
        "rate_buckets": cell.buckets(cell.rate),
        "reason": "no error: only one user" if error is None else None,
    }
