"""The metrics and the stored columns that tracking works from."""

from ..common.metric import Metric
from ..common.metrics import COMPARED_METRICS

# An experiment needs this metric to count, and forecasts are made from it. It gets a verdict even where it is
# missing, so that there is a row to say why.
PRIMARY_METRIC = COMPARED_METRICS["auc"]

_KEY = ["business_line", "task", "day", "model", "source"]


def offline_columns() -> list[str]:
    fields = [field for name, metric in COMPARED_METRICS.items() for field in _with_errors(name, metric)]
    return [*_KEY, "basis", "provisional", "partial", "sampling_rate", "rows", "positives", *fields]


def pair_columns() -> list[str]:
    fields = [
        field for name, metric in COMPARED_METRICS.items() for field in _with_errors(f"{name}_delta", metric)
    ]
    return [*_KEY, "other", *fields]


def _with_errors(field: str, metric: Metric) -> list[str]:
    return [field, f"{field}_se", f"{field}_buckets"] if metric.has_error else [field]
