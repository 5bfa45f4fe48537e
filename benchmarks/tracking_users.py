"""A/A tests on simulated row-level logs whose users return: do intervals over 14 days cover zero?

The rows go through the real engine, so this checks its user buckets and their use together.
"""

import argparse
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
from aucwatch.pipeline.common.batches import Batch
from aucwatch.pipeline.config import Config, OfflineSource
from aucwatch.pipeline.metrics.from_logs import results_from_logs
from aucwatch.pipeline.stats.intervals import Z
from aucwatch.pipeline.tracking.analysis import analyse
from scipy.special import expit

CONFIG = Config.model_validate({"outcomes": {"revenue": {}}})
# By heading, the outcome of the row and its field.
FIELDS = {
    "CTR lift": ("ctr", "online_lift"),
    "Revenue lift": ("revenue", "online_lift"),
    "AUC": ("ctr", "auc_delta"),
    "GAUC": ("ctr", "gauc_delta"),
    "NE": ("ctr", "ne_delta"),
    "Revenue AUC": ("ctr", "revenue_auc_delta"),
}


def log_of(line: str, random: np.random.Generator, users: int, days: int) -> Batch:
    """Users are split between two copies of one model, which sees part of each user's appetite."""
    activity, appetite = random.lognormal(0.6, 0.7, users), random.normal(0, 0.6, users)
    legibility = random.uniform(0.2, 1.4, users)
    visits = random.poisson(activity, (days, users))
    day, user = np.divmod(np.repeat(np.arange(visits.size), visits.ravel()), users)
    appeal = random.normal(size=len(user))
    clicked = random.random(len(user)) < expit(-2 + appetite[user] + legibility[user] * appeal)

    def coded(codes: np.ndarray, values: list[object]) -> pa.Array:
        return pa.DictionaryArray.from_arrays(codes.astype(np.int32), values)

    columns = {
        "day": coded(day, [date(2026, 3, 1) + timedelta(offset) for offset in range(days)]),
        "business_line": coded(0 * day, [line]),
        "model": coded(user % 2, ["a", "b"]),
        "user": user + random.integers(1 << 40),
        "label:click": clicked.astype(np.int8),
        "score:score": expit(-2 + appetite[user] / 2 + 0.8 * appeal),
        "amount:revenue": clicked
        * (1 + random.pareto(1.8, users))[user]
        * random.lognormal(0, 0.7, len(user)),
    }
    return Batch(pa.record_batch(columns), line)


def coverage(seed: int, tests: int, users: int = 1000, days: int = 14) -> pd.DataFrame:
    parts = [
        lambda test=test: iter([log_of(f"line {test}", np.random.default_rng((seed, test)), users, days)])
        for test in range(tests)
    ]
    summaries, _ = results_from_logs(parts, CONFIG, OfflineSource(served=True, scores={"ctr": "score"}))
    offline, online = (
        pd.DataFrame(
            [
                row | {"source": "log", "day": np.datetime64(one.day)}
                for one in summaries
                for row in getattr(one, table)
            ]
        )
        for table in ("offline", "online")
    )
    offline = offline.dropna(axis=1, how="all")
    shares = {}
    for name, dropped in (("user buckets", "nothing"), ("days alone", "_buckets")):
        kept = (rows.loc[:, ~rows.columns.str.endswith(dropped)] for rows in (offline, online))
        lifts = analyse(*kept, pd.DataFrame(), metrics=CONFIG.all_metrics, outcomes=CONFIG.outcomes).lifts
        shares[name] = {
            heading: (lifts[field].abs() <= Z * lifts[f"{field}_se"])[lifts["outcome"] == outcome].mean()
            for heading, (outcome, field) in FIELDS.items()
        }
    return pd.DataFrame(shares).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=9001)
    parser.add_argument("--tests", type=int, default=500)
    given = parser.parse_args()
    print(f"| Errors from | {' | '.join(FIELDS)} |\n|---{'|--:' * len(FIELDS)}|")
    for name, shares in coverage(given.seed, given.tests).iterrows():
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()
