"""Eight metrics by three outcomes, on simulated lines: false `tracks`, power, and the ranking of metrics."""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from aucwatch.pipeline.config import Config
from aucwatch.pipeline.tracking.analysis import analyse
from scipy.signal import lfilter

from .tracking import markdown_header, markdown_row
from .tracking_histories import START

_OWN = [f"own_{index}" for index in range(5)]
METRICS = ["auc", "gauc", "request_auc", *_OWN]
OUTCOMES = ["ctr", "revenue", "watch"]
CONFIG = Config.model_validate(
    {"outcomes": {"revenue": {}, "watch": {}}, "metrics": {name: {} for name in _OWN}}
)
LINKED = METRICS.index("request_auc")  # with CTR, where there is a link


@dataclass(frozen=True)
class Line:
    n: int  # experiments, or days
    alike: float = 0.85  # the correlation of any two metrics; that of two outcomes is half of it
    link: float = 0  # the correlation of the linked metric and CTR
    equal: bool = False  # CTR follows what all metrics share, so that none is the best
    bold: float = 0  # the sd of the log of a factor on all that one experiment or day moves
    models: int = 1
    tasks: int = 1


def _moves(random: np.random.Generator, line: Line) -> tuple[np.ndarray, np.ndarray]:
    """By experiment or day, each metric's move and each outcome's. They are skewed, and of unit variance."""

    def correlated(count: int, alike: float) -> tuple[np.ndarray, np.ndarray]:
        shared, *own = (random.gamma(4, size=(count + 1, line.n)) - 4) / 2
        return shared, np.sqrt(alike) * shared + np.sqrt(1 - alike) * np.array(own)

    shared, offline = correlated(len(METRICS), line.alike)
    _, online = correlated(len(OUTCOMES), line.alike / 2)
    online[0] = (
        line.link * (shared if line.equal else offline[LINKED]) + np.sqrt(1 - line.link**2) * online[0]
    )
    size = random.lognormal(0, line.bold, line.n)
    return offline * size, online * size


def _experiments(random: np.random.Generator, line: Line) -> list[pd.DataFrame]:
    """As imported. Served differences spare the work of a forecast record."""
    frames = []
    for task in ["ctr", "cvr"][: line.tasks]:
        offline, online = _moves(random, line)
        rows = {"task": task, "model": [f"m{index}" for index in range(line.n)], "baseline": "base"}
        for name, gain in zip(METRICS, offline, strict=True):
            rows |= {f"{name}_delta": 0.003 * gain + random.normal(0, 3e-4, line.n), f"{name}_delta_se": 3e-4}
        for name, lift in zip([task, *OUTCOMES[1:]], online, strict=True):
            se = random.uniform(0.001, 0.005, line.n)
            measured = {"online_lift": 0.015 * lift + random.normal(0, se), "online_lift_se": se}
            frames.append(pd.DataFrame(rows | measured | {"outcome": name, "basis": "served"}))
    return frames


def _days(random: np.random.Generator, line: Line, model: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    days = np.arange(line.n)

    def series(moves: np.ndarray) -> np.ndarray:
        phase, slope = random.random((2, len(moves), 1))
        return lfilter([1], [1, -0.5], moves) + 2 * np.sin(2 * np.pi * (days / 7 + phase)) + slope * days / 30

    offline, online = map(series, _moves(random, line))
    key = {"model": model, "day": (START + days).astype("M8[s]"), "source": "simulated"}
    scores = dict(zip(METRICS, 0.7 + 0.002 * offline, strict=True))
    rates = [
        pd.DataFrame(key | {"task": name, "is_amount": name != "ctr", "rate": 0.05 * np.exp(spread * moves)})
        for name, spread, moves in zip(OUTCOMES, (0.02, 0.2, 0.05), online, strict=True)
    ]
    return pd.DataFrame(key | scores | {"task": "ctr", "basis": "served"}), pd.concat(rates)


def verdicts(seed: object, lines: int, line: Line, view: str) -> pd.DataFrame:
    random, tables = np.random.default_rng(seed), {"offline": [], "online": [], "past": []}
    for name in map(str, range(lines)):
        if view == "lift":
            tables["past"] += [rows.assign(business_line=name) for rows in _experiments(random, line)]
            continue
        for model in range(line.models):
            for table, rows in zip(("offline", "online"), _days(random, line, f"m{model}"), strict=True):
                tables[table].append(rows.assign(business_line=name))
    offline, online, past = (
        pd.concat(own, ignore_index=True) if own else pd.DataFrame() for own in tables.values()
    )
    result = analyse(
        offline, online, pd.DataFrame(), past=past, metrics=CONFIG.all_metrics, outcomes=CONFIG.outcomes
    )
    rows = result.tracking[result.tracking["view"] == view]
    return rows.assign(before=(rows["r_low"] > 0) & (rows["r_high"] > 0.3), after=rows["verdict"] == "tracks")


def any_tracks(rows: pd.DataFrame) -> pd.Series:
    """The share of lines with any such verdict, before and after the allowance for many pairs."""
    return rows.groupby("business_line")[["before", "after"]].any().mean()


def power(rows: pd.DataFrame) -> pd.Series:
    """The same for the linked pair alone."""
    linked = rows[(rows["metric"] == METRICS[LINKED]) & (rows["outcome"] == "ctr")]
    return linked[["before", "after"]].mean()


def ranking(rows: pd.DataFrame) -> dict[str, float]:
    best = rows[(rows["metric_rank"] == 1) & (rows["outcome"] == "ctr")]
    found, clear = best["metric"] == METRICS[LINKED], best["within_chance"].eq(False)
    return {"found": found.mean(), "clear": clear.mean(), "wrongly clear": (clear & ~found).mean()}


# The view, the line, and the correlation at which power is measured.
CONDITIONS = {
    "8 experiments, metrics alike": ("lift", Line(8), 0.9),
    "20 experiments, metrics alike": ("lift", Line(20), 0.7),
    "8 experiments, independent": ("lift", Line(8, alike=0), 0.9),
    "20 experiments, independent": ("lift", Line(20, alike=0), 0.7),
    "20 experiments, independent, some bold": ("lift", Line(20, alike=0, bold=0.5), 0.7),
    "20 experiments, metrics alike, two tasks": ("lift", Line(20, tasks=2), 0.7),
    "60 days, metrics alike": ("daily", Line(60), 0.6),
    "60 days, independent": ("daily", Line(60, alike=0), 0.6),
    "150 days, independent, some wild": ("daily", Line(150, alike=0, bold=0.5), 0.4),
    "90 days, metrics alike, three models": ("daily", Line(90, models=3), 0.6),
}
RANKINGS = {
    "10 experiments, independent, one linked at 0.9": Line(10, alike=0, link=0.9),
    "20 experiments, independent, one linked at 0.9": Line(20, alike=0, link=0.9),
    "20 experiments, metrics alike, one linked at 0.9": Line(20, link=0.9),
    "50 experiments, metrics alike, one linked at 0.9": Line(50, link=0.9),
    "10 experiments, all equally good": Line(10, link=0.9, equal=True),
    "20 experiments, all equally good, some bold": Line(20, link=0.9, equal=True, bold=0.5),
    "20 experiments, none linked": Line(20, alike=0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=9001)
    parser.add_argument("--lines", type=int, default=600, help="with no link; a quarter as many have one")
    given = parser.parse_args()
    print(markdown_header("Line", "Any false, before", "After", "Link", "Found, before", "After"))
    for index, (name, (view, line, link)) in enumerate(CONDITIONS.items()):
        false = any_tracks(verdicts((given.seed, 0, index), given.lines, line, view))
        found = power(verdicts((given.seed, 1, index), given.lines // 4, replace(line, link=link), view))
        print(markdown_row(name, *false, str(link), *found), flush=True)
    print(markdown_header("Line", "Best metric first", "Lead called clear", "Clear and wrong"))
    for index, (name, line) in enumerate(RANKINGS.items()):
        found, clear, wrong = ranking(
            verdicts((given.seed, 2, index), given.lines // 4, line, "lift")
        ).values()
        has_best = line.link and not line.equal
        print(
            markdown_row(name, found if has_best else np.nan, clear, wrong if has_best else clear), flush=True
        )


if __name__ == "__main__":
    main()
