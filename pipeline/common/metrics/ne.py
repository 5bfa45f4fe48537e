"""Normalised entropy: log loss over that of the base rate."""

from ..metric import Metric, Scale

METRIC = Metric("ne", "NE", "lower", Scale(), position=4, has_error=True)
