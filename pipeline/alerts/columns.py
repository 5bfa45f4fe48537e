"""The stored columns that alerts are judged from."""

_KEY = ["business_line", "task", "day", "model", "source"]
OFFLINE_COLUMNS = [
    *_KEY,
    *("basis", "partial", "provisional", "rows", "positives", "auc", "auc_se", "gauc", "gauc_se"),
    *("calibration", "mean_score", "min_score", "max_score", "sampling_rate"),
]
ONLINE_COLUMNS = [
    *_KEY,
    *("served", "partial", "provisional"),
    *("impressions", "trials", "events", "rate", "rate_se", "rate_buckets"),
]
PAIR_COLUMNS = [*_KEY, "other", "auc_delta_se"]
