"""The lift view: do models that are better offline do better online?"""

from typing import Any

import numpy as np

from .evidence import MIN_EXPERIMENTS, Evidence, without_outliers
from .fit import GAINS_WITHIN_NOISE, Fit, lift_correlation
from .intervals import METRIC_SIGNS, Correlation, counted, wilson
from .pools import best_pool
from .rows import Rows

EXCHANGE_STEP = 0.001


def lift_verdict(lifts: Rows, metric: str, lacking: str | None = None) -> dict[str, Any]:
    """`lacking` names a whole side that is absent, which says more than a count of 0."""
    row: dict[str, Any] = {"metric": metric, "view": "lift", "model": None}
    pool = best_pool(lifts, metric)
    n = 0
    if pool:
        experiments = without_outliers(pool.experiments, metric)
        n = len(experiments)
        row |= {"source": pool.source or None, "basis": pool.basis, "outliers": len(pool.experiments) - n}
        row |= _agreement(experiments, metric)
        if n >= MIN_EXPERIMENTS:
            evidence = Evidence.of(experiments, metric)
            return row | lift_correlation(evidence).fields("experiment") | _exchange(Fit.of(evidence))
    missing = too_few(n) if n or not lacking else lacking
    return row | Correlation(n, missing=missing).fields("experiment") | {"exchange_reason": missing}


def too_few(n: int) -> str:
    have = (
        f"only {counted(n, 'experiment')} has"
        if n == 1
        else f"only {n} experiments have"
        if n
        else "no experiment has"
    )
    return (
        f"{have} an online lift and an offline difference from one source, and {MIN_EXPERIMENTS} are needed"
    )


def _agreement(experiments: Rows, metric: str) -> dict[str, Any]:
    signs = np.sign(METRIC_SIGNS[metric] * experiments[f"{metric}_delta"]) == np.sign(
        experiments["online_lift"]
    )
    agreed = int(signs.sum())
    low, high = wilson(agreed, len(signs))
    return {"agreed": agreed, "agreement": agreed / len(signs), "agreement_low": low, "agreement_high": high}


def _exchange(fit: Fit | None) -> dict[str, Any]:
    if fit is None:
        return {"exchange_reason": GAINS_WITHIN_NOISE}
    reach = fit.slope_reach
    return {
        "exchange_rate": fit.slope * EXCHANGE_STEP,
        "exchange_low": (fit.slope - reach) * EXCHANGE_STEP,
        "exchange_high": (fit.slope + reach) * EXCHANGE_STEP,
        "exchange_intercept": fit.intercept,
    }
