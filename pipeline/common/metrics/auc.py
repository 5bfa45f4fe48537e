"""The area under the ROC curve."""

from ..metric import Metric, Scale

METRIC = Metric("auc", "AUC", "higher", Scale(0, 1), position=1, has_error=True, is_alerted=True)
