"""The online lift to expect of a candidate, and how such forecasts have done."""

import math
from collections.abc import Iterator

import numpy as np

from .differences import Comparison, comparisons
from .evidence import MIN_EXPERIMENTS, Evidence, without_outliers
from .fit import GAINS_WITHIN_NOISE, Fit, Prediction
from .intervals import counted
from .lifts import Histories, Row
from .line import Line, as_date
from .pools import best_pool, pool_for, usable
from .rows import Rows

RECENT_DAYS = 14  # of a candidate's offline figures
RECORD_LENGTH = 30  # the latest experiments of a line and task


def forecast(line: Line, model: str, baseline: str, lifts: Rows, histories: Histories) -> Row:
    """From the best source that has both the candidate and enough history."""
    row = line.key | {"model": model, "baseline": baseline, "experiments": 0}
    options = [
        _from_source(one, usable(lifts, "auc"), histories)
        for one in comparisons(list(line.sources.values()), model, baseline, -math.inf, math.inf)
    ]
    if not options:
        return row | {"reason": f"no source has a final AUC for it and {baseline} on the same day"}
    return row | next((option for option in options if "lift" in option), options[0])


def _from_source(whole: Comparison, lifts: Rows, histories: Histories) -> Row:
    source, last = whole.source, whole.days()[0].last("day")
    daily = Comparison(source, *whole.names, last - RECENT_DAYS + 1, last).daily("auc")
    assert daily is not None
    gain = histories[source.name, source.basis, "auc"].average(daily, learn=False)
    history = without_outliers(pool_for(lifts, source.name, source.basis).experiments, "auc")
    row = {"source": source.name, "basis": source.basis, "from": as_date(daily.day[0]), "to": as_date(last)}
    row |= {"auc_delta": gain.value, "auc_delta_se": gain.se, "experiments": len(history)}
    if len(history) < MIN_EXPERIMENTS:
        kind = f" with {source.basis} AUC from {source.name}" if len(lifts) > len(history) else ""
        have = counted(len(history), "experiment")
        return row | {
            "reason": f"too little history: {have}{kind} in this line, of the {MIN_EXPERIMENTS} needed"
        }
    if (fit := Fit.of(Evidence.of(history, "auc"))) is None:
        return row | {"reason": GAINS_WITHIN_NOISE}
    tried = history["auc_delta"]
    margin = np.ptp(tried) / 2
    if not tried.min() - margin <= gain.value <= tried.max() + margin:
        row["reason"] = "its AUC difference is far outside those tested so far"
    return row | _fields(fit.predict(gain.value, gain.se))


def forecast_record(lifts: Rows) -> Iterator[Row]:
    """Each experiment as if it were a candidate, given only those that had ended before it began."""
    if (pool := best_pool(lifts, "auc")) is None or pool.basis == "served":
        return  # no candidate has served rows
    experiments = pool.experiments
    position = np.arange(len(experiments))
    ended = np.fmax(experiments["to"], experiments["from"])
    began = np.fmin(experiments["to"], experiments["from"])
    fits: dict[bytes, tuple[int, Fit | None, Fit | None]] = {}
    for index in position[-RECORD_LENGTH:]:
        # Imported rows with no dates are taken in the order of their file, before all others.
        earlier = np.where(np.isnan(ended), position < index, ended < began[index])
        if earlier.sum() < MIN_EXPERIMENTS:
            continue
        if (key := earlier.tobytes()) not in fits:
            evidence = Evidence.of(without_outliers(experiments.take(earlier), "auc"), "auc")
            fits[key] = len(evidence.gain), Fit.of(evidence), Fit.of(evidence, flat=True)
        count, fit, flat = fits[key]
        if fit and flat:
            yield _judged(experiments.take(slice(index, index + 1)), fit, flat) | {"experiments": count}


def _judged(experiment: Rows, fit: Fit, flat: Fit) -> Row:
    measured = ("auc_delta", "auc_delta_se", "online_lift", "online_lift_se")
    names = ("business_line", "task", "model", "baseline", "source", "basis", *measured)
    row = {name: experiment.last(name) for name in names}
    row |= {name: as_date(day) for name in ("from", "to") if not math.isnan(day := experiment.last(name))}
    gain, gain_se, outcome, outcome_se = (row[name] for name in measured)
    ours, blind = (one.predict(gain, gain_se, outcome_se) for one in (fit, flat))
    scores = {"score": ours.score(outcome), "score_without_auc": blind.score(outcome)}
    return row | _fields(ours) | scores | {"covered": bool(ours.low <= outcome <= ours.high)}


def _fields(prediction: Prediction) -> Row:
    return {
        "lift": prediction.lift,
        "lift_low": prediction.low,
        "lift_high": prediction.high,
        "chance_positive": prediction.chance_positive,
    }
