"""Sum the metrics' threshold terms over one sorted score range, so that such a metric needs no kernel."""

import numpy as np

from ...common.metrics import METRICS
from ...common.sums import Thresholds

THRESHOLD_TERMS = [metric.threshold_term for metric in METRICS.values() if metric.threshold_term]


def sum_threshold_terms(positives: np.ndarray, starts: np.ndarray, sampling_rate: float) -> np.ndarray:
    """By segment and term: the sum, over the range's positives, of their weight times the term.

    `positives[:, starts[s]:starts[s + 1]]` has a column for each positive of segment s: its weight, and the
    weight of all the day's negatives and positives that score at least as high. Tied positives thus have the
    same threshold, even where they lie in different ranges.
    """
    weights, false_positives, true_positives = positives[:, : starts[-1]]
    thresholds = Thresholds(
        true_positives, false_positives / sampling_rate if sampling_rate < 1 else false_positives
    )
    segments = starts[1:] > starts[:-1]  # those with any positives here
    sums = np.zeros((len(starts) - 1, len(THRESHOLD_TERMS)))
    for index, term in enumerate(THRESHOLD_TERMS):
        sums[segments, index] = np.add.reduceat(weights * term(thresholds), starts[:-1][segments])
    return sums
