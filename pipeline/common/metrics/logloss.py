"""The mean cross-entropy of the scores."""

from ..metric import Metric, Scale
from ..phrase import Phrase
from ..sums import NOT_PROBABILITIES, Estimate, Sums


def logloss(sums: Sums) -> Estimate | Phrase:
    """The weighted mean of -(y log p + (1 - y) log(1 - p))."""
    return Estimate(sums.totals["loss"] / sums.weight) if sums.has_probabilities else NOT_PROBABILITIES


METRIC = Metric("logloss", "Log loss", "lower", Scale(), position=5, is_compared=False, formula=logloss)
