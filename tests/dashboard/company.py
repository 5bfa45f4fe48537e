"""Simulated files of a small company whose names are hard on a page, and a store made from them by `run`."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from aucwatch.pipeline.config import load_config
from aucwatch.pipeline.run import run

from tests.command import show

YESTERDAY = datetime.now(UTC).date() - timedelta(1)
DAYS = [YESTERDAY - timedelta(back) for back in reversed(range(70))]
GAP_DAY, BAD_DAY, PARTIAL_DAY = DAYS[-20], DAYS[-2], DAYS[-3]

CHINESE = "首页 推荐&line=x"
MARKUP = '<a href="/out">m</a><img src=x onerror="window.ran=1"> %{y}'
FORMULA = "=1+2"
LONG_ID = "9007199254740993001"
HOSTILE = [MARKUP, FORMULA, LONG_ID, "精排模型"]

REPORTED_AUC = '[[offline]]\nname = "training"\npath = "auc.csv"\n'
REPORT = '[[online]]\nname = "report"\npath = "report.csv"\n'
PAST = '[[past_experiments]]\npath = "past.csv"\n'
LOG = """[[offline]]
name = "log"
path = "log/{date}.csv"
scores = { ctr = "pctr" }
slices = ["platform"]
join.click = { path = "clicks/{date}.csv", on = "request", window_days = 0 }
"""


def write_files(folder):
    """Two models fail in the last days, `crowd` has 50, and the Chinese line has row-level logs too."""
    rng = np.random.default_rng(0)
    lines = {"feed": ["dnn", "din"], CHINESE: HOSTILE, "crowd": [f"m{number:02}" for number in range(50)]}
    rows = []
    for line, models in lines.items():
        for day in DAYS[-10:] if line == "crowd" else sorted(set(DAYS) - {GAP_DAY}):
            mood = rng.normal(0, 0.002)
            for place, model in enumerate(models):
                auc = 0.75 + mood + 0.0004 * place + rng.normal(0, 0.0002)
                rate = (
                    0.05
                    * (1 + 5 * (auc - 0.75))
                    * (0.8 if model in ("din", FORMULA) and day >= DAYS[-4] else 1)
                )
                impressions = 4_000_000 if place == 0 else 2_000_000
                clicks = rng.binomial(impressions, rate)
                key = {"time": day, "business_line": line, "model": model}
                counts = {
                    "impressions": impressions,
                    "clicks": clicks,
                    "conversions": rng.binomial(clicks, 0.04),
                }
                rows.append(key | counts | {"auc": auc, "auc_se": 0.0002})
    daily = pd.DataFrame(rows)
    daily.drop(columns=["auc", "auc_se"]).to_csv(folder / "report.csv", index=False)
    clicks = daily[[*key, "auc", "auc_se"]].assign(task="ctr")
    purchases = clicks.assign(task="cvr", auc=rng.normal(0.9, 0.0002, len(clicks)))
    candidate = clicks[clicks["model"] == "dnn"].tail(7).eval("auc = auc + 0.004").assign(model="next")
    pd.concat([clicks, purchases, candidate]).to_csv(folder / "auc.csv", index=False)
    _write_past(folder, rng)
    _write_log(folder, rng)


def _write_past(folder, rng):
    gains = np.linspace(-0.008, 0.008, 14)
    starts = [DAYS[0] - timedelta(20 * (len(gains) - number)) for number in range(len(gains))]
    tests = pd.DataFrame(
        {"from": starts, "to": [start + timedelta(13) for start in starts], "auc_delta": gains}
    )
    tests = tests.assign(business_line="feed", model=[f"old{n}" for n in tests.index], baseline="first")
    tests = tests.assign(auc_delta_se=0.0002, online_lift_se=0.002)
    pd.concat(
        tests.assign(task=task, online_lift=worth * gains + rng.normal(0, 0.004, len(gains)))
        for task, worth in {"ctr": 5, "cvr": -5}.items()
    ).to_csv(folder / "past.csv", index=False)


def _write_log(folder, rng, size=3000):
    (folder / "log").mkdir()
    (folder / "clicks").mkdir()
    for day in DAYS[-5:]:
        chance = rng.beta(2, 10, size)
        log = pd.DataFrame(
            {"request": [f"{day}-{number}" for number in range(size)], "pctr": chance.round(5)}
        )
        seconds = rng.integers(0, 3600 * (6 if day == PARTIAL_DAY else 24), size)
        log["time"] = pd.Timestamp(day) + pd.to_timedelta(seconds, "s")
        log["business_line"], log["user"] = CHINESE, rng.integers(0, 300, size)
        log["model"] = rng.choice([MARKUP, FORMULA], size, p=[0.6, 0.4])
        log["platform"] = rng.choice(["<b>ios</b>", "@安卓"], size)
        (log.drop(columns="pctr") if day == BAD_DAY else log).to_csv(folder / f"log/{day}.csv", index=False)
        clicked = log["request"][rng.random(size) < chance].head(475)
        strays = pd.Series([f"stray-{day}-{number}" for number in range(25)], name="request")
        pd.concat([clicked, strays]).to_csv(folder / f"clicks/{day}.csv", index=False)


def configure(folder, *sections):
    (folder / "aucwatch.toml").write_text("\n".join(sections), encoding="utf-8")
    return load_config(folder / "aucwatch.toml")


def stored(config, what, *arguments):
    return show(what, *arguments, config=config.folder / "aucwatch.toml")


def ingest(folder, *sections):
    config = configure(folder, *sections)
    run(config)
    return config
