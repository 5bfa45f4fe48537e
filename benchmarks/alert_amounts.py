"""Simulated revenue and further metrics for the lines of `alert_histories`.

Revenue is the sum of single orders by buyers who stay in one arm. They differ in how often they buy and in
how much they spend, the big spenders buy more often, and each is a customer for some weeks only.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from aucwatch.pipeline.common import buckets

from .alert_histories import Line

MEAN_CUSTOMER_DAYS = 90
# What each buyer usually spends on an order.
SPENDING = {
    "mild": lambda rng, buyers: rng.lognormal(0, 0.5, buyers),
    "lognormal": lambda rng, buyers: rng.lognormal(0, 1.5, buyers),
    "pareto": lambda rng, buyers: 1 + rng.pareto(1.5, buyers),
}


@dataclass(frozen=True)
class Shop:
    tail: str  # a key of `SPENDING`
    orders: int  # a day, on the whole line
    from_logs: bool  # otherwise from a report, which gives no errors
    days_between: int = 30  # an average buyer's orders, roughly


def revenue(line: Line, shop: Shop, factor: np.ndarray | float = 1.0) -> pd.DataFrame:
    """A row for each model and day with traffic. Orders follow CTR, and `factor` multiplies their value."""
    rng, (models, days) = line.rng, line.rate.shape
    buyers = shop.orders * shop.days_between
    spend = SPENDING[shop.tail](rng, buyers)
    appetite = rng.lognormal(0, 0.7, buyers) * np.minimum(spend, 50) ** 0.4
    joined = rng.uniform(-2 * MEAN_CUSTOMER_DAYS, days, buyers)
    stay = rng.uniform(0, 2 * MEAN_CUSTOMER_DAYS, buyers)
    per_day = appetite * shop.orders / (appetite * (joined < 0) * (joined + stay > 0)).sum()

    # Twice as many orders are drawn as are needed, and CTR decides which are placed.
    first, last = np.clip(joined, 0, days), np.clip(joined + stay, 0, days)
    buyer = np.repeat(np.arange(buyers), rng.poisson(2 * per_day * (last - first)))
    day = rng.uniform(first[buyer], last[buyer]).astype(int)
    bounds = np.cumsum(line.impressions, axis=0) / line.impressions.sum(axis=0)
    model = (rng.random(buyers)[buyer] > bounds[:-1, day]).sum(axis=0)
    placed = 2 * rng.random(len(buyer)) < np.exp(line.rate - np.median(line.rate[0, :28]))[model, day]
    buyer, cell = buyer[placed], (model * days + day)[placed]
    value = spend[buyer] * rng.lognormal(0, 0.7, len(buyer))
    # A busy day's buyers stand for more people, so that the amount per impression does not follow traffic.
    value *= (factor * np.ones((models, 1)) * line.impressions.sum(axis=0)).ravel()[cell] / 1e6

    keys, of_order = np.unique(cell * buyers + buyer, return_inverse=True)
    by_buyer, (cell, buyer) = np.bincount(of_order, value), np.divmod(keys, buyers)
    by_bucket = np.bincount(
        cell * buckets.BUCKETS + buyer % buckets.BUCKETS, by_buyer, models * days * buckets.BUCKETS
    ).reshape(-1, buckets.BUCKETS)
    live = np.flatnonzero(line.impressions.ravel() >= 1)
    impressions, by_bucket = line.impressions.ravel()[live].astype(np.int64), by_bucket[live]
    rows = pd.DataFrame({"impressions": impressions, "revenue": by_bucket.sum(axis=1)})
    if shop.from_logs:
        influence = (by_bucket - by_bucket.mean(axis=1, keepdims=True)) / impressions[:, None]
        rows["rate_se"] = np.sqrt(np.bincount(cell, by_buyer**2, models * days)[live]) / impressions
        rows["rate_buckets"] = [buckets.pack(each) for each in influence]
    return rows


def further_metrics(line: Line, follows: np.ndarray, request_shift: np.ndarray | float = 0) -> pd.DataFrame:
    """Request AUC, NDCG, revenue AUC and a team's own miss rate, which has no error and is better when lower.

    Each has noise of its own beyond `follows`, the part of AUC that they share.
    """
    rng, live = line.rng, line.impressions >= 1
    se = 0.4 / np.sqrt(np.maximum(line.impressions * np.exp(line.rate), 1))

    def measured(level: float, slope: float, error: np.ndarray) -> np.ndarray:
        noise = rng.normal(0, 0.002, line.auc.shape[1]) + 0.0004 * rng.standard_t(5, line.auc.shape)
        return level + slope * (follows - follows[0, 0]) + noise + error * rng.normal(size=se.shape)

    heavy = 5 * se * rng.lognormal(0, 0.4, se.shape)  # a few large orders decide revenue AUC
    columns = {
        "request_auc": measured(0.66, 1, se) + request_shift,
        "request_auc_se": se,
        "ndcg": measured(0.55, 0.7, se) + 0.7 * request_shift,
        "ndcg_se": se,
        "revenue_auc": measured(0.72, 1, heavy),
        "revenue_auc_se": heavy,
        "miss_rate": measured(0.4, -0.5, 4 * se),
    }
    return pd.DataFrame({name: values[live] for name, values in columns.items()})
