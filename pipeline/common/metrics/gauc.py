"""Group AUC: the weighted mean of each user's own AUC."""

from ..metric import Metric, Scale

METRIC = Metric("gauc", "GAUC", "higher", Scale(0, 1), position=2, has_error=True)
