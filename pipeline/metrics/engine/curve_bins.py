"""Cut each group's scores into bins along its ROC curve, a window at a time."""

import numpy as np

from .pooled import Ranked

CURVE_BINS = 100
# Where each bin ends along the ROC curve, from the highest scores at 0 to the lowest at 1. Rankers are used
# at their highest scores, so bins there are a fifth as wide as the lowest.
_STEPS = np.linspace(0, 1, CURVE_BINS + 1)[1:]
_BIN_ENDS = np.append(((_STEPS + 2 * _STEPS**2) / 3)[:-1], np.inf)
WEIGHT, PREDICTED = 0, 1


class CurveBins:
    """By group and bin, the highest first: the bin's lowest threshold, and the sums from there upwards."""

    def __init__(self, class_weights: np.ndarray) -> None:
        """`class_weights` are by group and class. Each that is present covers an equal part of the way."""
        classes = np.count_nonzero(class_weights, axis=1, keepdims=True)
        self._steps = 1 / np.where(class_weights > 0, class_weights * classes, np.inf)
        self.thresholds = np.full((len(class_weights), CURVE_BINS), np.inf)
        self.at_least = np.zeros((len(class_weights), CURVE_BINS, 2, 2))  # by class; WEIGHT and PREDICTED

    def add(self, ranked: Ranked) -> None:
        """A threshold goes whole into the bin that holds its middle, so every bin's edge is exact."""
        table, by_class = ranked.table, (ranked.negatives[::2], ranked.positives)

        def middle(threshold: np.ndarray) -> np.ndarray:
            negatives, positives = ((sums[threshold, 0] + sums[threshold + 1, 0]) / 2 for sums in by_class)
            return negatives * self._steps[:, :1] + positives * self._steps[:, 1:]

        # A binary search for each bin's lowest threshold. A segment's last is infinite, and stands for none.
        low, none = (
            np.repeat(ends[:, None], CURVE_BINS, 1) for ends in (table.starts[:-1], table.starts[1:] - 1)
        )
        high = none
        while (low < high).any():
            tried = np.minimum((low + high) // 2, none - 1)
            fits = middle(tried) <= _BIN_ENDS
            low, high = (
                np.where(fits, low, np.minimum(tried + 1, high)),
                np.where(fits, np.maximum(tried, low), high),
            )
        found = table.thresholds[low] < np.inf
        self.thresholds[found] = table.thresholds[low[found]]
        for label, sums in enumerate(by_class):
            self.at_least[found, label] = sums[low[found]][:, [0, -1]]
