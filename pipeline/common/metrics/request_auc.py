"""Request AUC."""

from ..metric import Metric, Scale

METRIC = Metric(
    "request_auc",
    "Request AUC",
    "higher",
    Scale(0, 1),
    position=3,
    has_error=True,
    is_alerted=True,
    depends_on_sampling=True,
    hint="AUC within each request",
)
