"""NDCG."""

from ..metric import Metric, Scale

METRIC = Metric(
    "ndcg",
    "NDCG",
    "higher",
    Scale(0, 1),
    position=4,
    has_error=True,
    is_alerted=True,
    depends_on_sampling=True,
    hint="of each request's whole list",
)
