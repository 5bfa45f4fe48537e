"""Simulated files of a shop that measures revenue, and refunds, of which fewer are better.

In `search`, twelve past experiments show request AUC to be right and AUC to be wrong. `feed` has had only
one, which is running: `bait` wins clicks and loses revenue. `plain` has AUC and clicks alone.
"""

from datetime import timedelta

import numpy as np
import pandas as pd

from tests.dashboard import company

DAYS = company.DAYS[-40:]
BAIT_DAYS = DAYS[-12:]
OWN_METRIC = "召回_50"
SETTINGS = f"""
[outcomes.revenue]
[outcomes.refunds]
better = "lower"
maturity_days = 0
[metrics."{OWN_METRIC}"]
[[online]]
name = "plain report"
path = "plain.csv"
"""


def ingest(folder):
    rng = np.random.default_rng(1)
    arms = [(line, "dnn", day) for line in ("feed", "search", "plain") for day in DAYS]
    arms += [("feed", "bait", day) for day in BAIT_DAYS]
    rows = pd.DataFrame(arms, columns=["business_line", "model", "time"])
    bait, plain = rows["model"] == "bait", rows["business_line"] == "plain"

    def level(usual, change, noise):
        return usual * (1 + change * bait + rng.normal(0, noise, len(rows)))

    report = rows.assign(impressions=1_000_000, clicks=level(50_000, 0.08, 0.004).round())
    report[plain].to_csv(folder / "plain.csv", index=False)
    amounts = report.assign(revenue=level(12_500_000, -0.19, 0.01), refunds=level(300, -0.1, 0.01))
    amounts[~plain].to_csv(folder / "report.csv", index=False)
    changes = {"auc": 0.02, "request_auc": 0.02, "revenue_auc": -0.03, OWN_METRIC: 0}
    table = rows.assign(task="ctr")
    for name, change in changes.items():
        table[name], table[f"{name}_se"] = level(0.7, change, 0.001).mask(plain & (name != "auc")), 0.0007
    table.to_csv(folder / "auc.csv", index=False)
    _write_past(folder, rng)
    return company.ingest(folder, SETTINGS, company.REPORTED_AUC, company.REPORT, company.PAST)


def _write_past(folder, rng):
    gains = rng.permutation(np.linspace(-0.01, 0.01, 12))
    starts = [DAYS[0] - timedelta(20 * (12 - number)) for number in range(12)]
    tests = pd.DataFrame({"from": starts, "to": [start + timedelta(13) for start in starts]})
    tests = tests.assign(business_line="search", model=[f"old{n}" for n in tests.index], baseline="first")
    tests = tests.assign(request_auc_delta=gains, auc_delta=-gains + rng.normal(0, 0.003, 12))
    tests = tests.assign(request_auc_delta_se=0.0002, auc_delta_se=0.0002, online_lift_se=0.002)
    pd.concat(
        tests.assign(outcome=outcome, online_lift=worth * gains + rng.normal(0, 0.004, 12))
        for outcome, worth in {"ctr": 5, "revenue": 8, "refunds": -6}.items()
    ).to_csv(folder / "past.csv", index=False)
