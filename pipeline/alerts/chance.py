"""Scores that order the rows no better than chance."""

from collections.abc import Iterator

import numpy as np

from ..stats.arrays import WEEK, Flags, Floats
from ..stats.history import LineHistory, SourceHistory
from ..stats.noise.trailing import Window
from ..stats.windows import first_true, median, streak, trailing
from .incidents import Incident, Reason, earliest
from .watchlist import GONE_DAYS

CONSTANT_ROWS = 100  # fewer rows may share a score by accident
CALM_DAYS = 3
UNKNOWN_AUC_ERROR = 0.03  # for a reported AUC with no counts and no history


def find_chance(
    line: LineHistory, feed: SourceHistory, left_out: Flags, retired: Flags, lag: int, z: float
) -> Iterator[Incident]:
    auc = np.where(left_out, np.nan, feed["auc"])
    rows, lowest = feed["rows"], feed["min_score"]
    # Where the scores are not known, a constant shows as an AUC of exactly one half.
    constant = np.where(np.isnan(lowest), (auc == 0.5) & ~(feed["auc_se"] > 0), lowest == feed["max_score"])
    constant &= ~left_out & ~(rows < CONSTANT_ROWS)
    for model in np.flatnonzero((constant | (auc < 0.5)).any(axis=1)).tolist():
        wrong = constant[model] | (auc[model] + z * _chance_error(feed, model) < 0.5)
        judged = np.flatnonzero(np.isfinite(auc[model]) | constant[model])
        gone = streak(~feed.present[model, : line.days - lag]) >= GONE_DAYS
        start = 0
        while (day := first_true(wrong, start)) is not None:
            # An AUC must get back over one half, or one that hovers under it would come and go.
            sound = ~wrong if constant[model, day] else auc[model] > 0.5
            calm = judged[(streak(sound[judged]) >= CALM_DAYS) & (judged > day)].tolist()
            ending = earliest(
                (min(calm, default=None), Reason.SCORES_RECOVERED),
                (first_true(retired[model, : line.days - lag], day), Reason.RETIRED),
                (first_true(gone, day), Reason.NO_DATA),
            )
            yield Incident(
                "worse_than_random",
                "constant_score" if constant[model, day] else "auc_below_half",
                signal="chance",
                task=feed.task,
                model=model,
                window=Window(day, day, day),
                ending=ending,
                lag=lag,
                source=feed.source,
                basis=feed.basis,
                level=None if np.isnan(auc[model, day]) else float(auc[model, day]),
            )
            start = line.days if ending is None else ending.day + 1


def _chance_error(feed: SourceHistory, model: int) -> Floats:
    """With a handful of positives the measured error can be near 0, so that of random scores is a floor."""
    auc, rows, positives = feed["auc"][model], feed["rows"][model], feed["positives"][model]
    error = np.fmax(feed["auc_se"][model], np.sqrt((rows + 1) / (12 * positives * (rows - positives))))
    steps = abs(np.diff(auc, prepend=np.nan))
    typical_step, count = median(trailing(steps, np.arange(len(auc)), 0, 4 * WEEK))
    from_history = np.where(count >= 5, np.maximum(1.5 * typical_step, 0.005), UNKNOWN_AUC_ERROR)
    return np.where(np.isnan(error), from_history, error)
