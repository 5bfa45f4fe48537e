"""Predicted events over observed events."""

from ..metric import Metric, Scale

METRIC = Metric("calibration", "Calibration", None, Scale(), ".3f", position=5, is_compared=False)
