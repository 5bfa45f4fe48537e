"""The mean cross-entropy of the scores."""

from ..metric import Metric, Scale

METRIC = Metric("logloss", "Log loss", "lower", Scale(), position=3, is_compared=False)
