"""How often alerts on outcomes and further metrics are right, on simulated histories.

Run as `python -m benchmarks.alert_outcomes`. The rules were tuned on seeds under 100. The histories go
straight to the rules, since thousands of lines of logs would take hours to write.
"""

import argparse
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from aucwatch.pipeline.alerts.detect import detect
from aucwatch.pipeline.alerts.incidents import Incident
from aucwatch.pipeline.config import Config

from .alert_amounts import SPENDING, Shop, further_metrics, revenue
from .alert_frames import history, stored, with_amounts
from .alert_histories import DAYS, HARMLESS, Line, World, add_sales_event, quiet_line, simulate

WORLD = World()
SHOPS = [Shop(*each) for each in product(SPENDING, (40, 2000), (True, False))]
# Buyers who order every few days, so that one of them often makes most of a line's revenue for weeks.
LOYAL_SHOPS = [
    Shop(tail, 200, from_logs, 4) for tail in ("lognormal", "pareto") for from_logs in (True, False)
]
FAULTY_SHOPS = [Shop("mild", 10_000, False), *(shop for shop in SHOPS if shop.orders == 2000)]
A_A = ("even_split", "small_arm", "ramp", "side_by_side")
REVENUE_FAULTS = {"clickbait": 0.81 / 1.08, "revenue_down": 0.7, "clicks_down": 1.0}  # each order's value
METRIC_FAULTS = {
    "request_launch": "A challenger with AUC +0.02 and request AUC -0.01, with no online data",
    "request_shift": "One model's AUC up 0.02 and its request AUC down 0.02",
    "request_down": "One model's request AUC down 0.02 (0.03 if alone), and NDCG with it",
    "broken": "One model's AUC down 0.02 (0.03 if alone), and every metric with it",
}
SOON = 7  # days of data


@dataclass
class Judged:
    line: Line
    alerts: list[Incident]

    @property
    def delay(self) -> float:
        """Of the first alert that names the culprit."""
        assert self.line.fault_day is not None
        days = [
            each.window.last - self.line.fault_day for each in self.alerts if each.model == self.line.culprit
        ]
        return min((day for day in days if day >= 0), default=np.inf)


def judged(line: Line, offline: pd.DataFrame, online: pd.DataFrame, better: str = "higher") -> Judged:
    sections = {"outcomes": {"revenue": {"better": better}}, "metrics": {"miss_rate": {"better": "lower"}}}
    config = Config.model_validate(sections)
    found = detect(history(offline, online), config, config.alerted_metrics)
    return Judged(line, [incident for incident in found if incident.kind != "note"])


def revenue_line(scenario: str, shop: Shop, rng: np.random.Generator, better: str = "higher") -> Judged:
    """The models are alike but for the fault. With "side_by_side", there are one to three, and sales."""
    is_launch = scenario in ("even_split", "small_arm", "ramp", "clickbait")
    line = quiet_line("feed", rng, 2 if is_launch else int(rng.integers(1, 4)), WORLD)
    day, model, factor = int(rng.integers(35, 115)), len(line.rate) - 1, np.ones(line.rate.shape)
    line.rate -= (line.rate - line.rate[0]).mean(axis=1, keepdims=True)
    if is_launch:
        ends = {"small_arm": [0.05, 0.05], "ramp": [0.05, 0.95]}.get(scenario, [0.5, 0.5])
        share = np.interp(np.arange(DAYS), [day, day + 14], ends, left=0)
        line.impressions = line.impressions[0] * np.array([1 - share, share])
    if scenario == "side_by_side":
        for first in rng.integers(0, DAYS, 3):
            add_sales_event(line, first, rng.integers(1, 4))
    if scenario in REVENUE_FAULTS:
        line.fault_day, line.culprit = day, model
        line.rate[model, day:] += np.log({"clickbait": 1.08, "clicks_down": 0.75}.get(scenario, 1))
        factor[model, day:] = REVENUE_FAULTS[scenario]
    offline, online = stored(line, WORLD)
    return judged(line, offline, with_amounts(online, revenue(line, shop, factor)), better)


def metric_line(scenario: str, rng: np.random.Generator, world: World = WORLD) -> Judged:
    """A line of `alert_histories` that has every metric."""
    like = {"request_launch": "good_launch", "broken": "auc_down"}.get(scenario, scenario)
    line = simulate("feed", like if like in (*HARMLESS, "auc_down") else "quiet", rng, world)
    follows, shift = line.auc.copy(), np.zeros(line.auc.shape)
    if scenario.startswith("request"):
        model = line.culprit = len(line.auc) - 1
        day = line.fault_day = int((line.impressions[model] > 0).argmax() or rng.integers(35, 135))
        if scenario == "request_launch":
            follows[model] -= (follows[model] - follows[0]).mean()
            line.auc[model], shift[model] = follows[model] + 0.02, -0.01
        else:
            line.auc[model, day:] += 0.02 * (scenario == "request_shift")
            shift[model, day:] = -0.03 if scenario == "request_down" and not model else -0.02
    offline, online = stored(line, world)
    offline = offline.assign(**further_metrics(line, follows, shift))
    return judged(line, offline, online[:0] if scenario == "request_launch" else online)


def _shop_cells(shop: Shop) -> str:
    return f"{shop.tail} | {shop.orders} | {'logs' if shop.from_logs else 'a report'}"


def _fault_cells(lines: list[Judged]) -> str:
    delays = np.array([each.delay for each in lines])
    repeated = np.mean([len(each.alerts) > 1 for each in lines])
    return f"{(delays < SOON).mean():.0%} | {np.isfinite(delays).mean():.0%} | {repeated:.0%}"


def _false_cells(lines: list[Judged]) -> str:
    years, alerts = sum(each.line.model_years for each in lines), sum(len(each.alerts) for each in lines)
    return f"{years:.0f} | {alerts} | {alerts / years:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=50, help=f"lines of {DAYS} days for each scenario")
    parser.add_argument("--seed", type=int, default=2028)
    options = parser.parse_args()

    def generators(*key: object) -> list[np.random.Generator]:
        return [
            np.random.default_rng([options.seed, index, *repr(key).encode()])
            for index in range(options.lines)
        ]

    print("| Spending | Orders a day | From | A/A model-years | False alerts | Per model-year |")
    for shops in (SHOPS, LOYAL_SHOPS):
        everything = []
        for shop in shops:
            alike = [
                revenue_line(name, shop, rng, ("higher", "lower")[index % 2])
                for name in A_A
                for index, rng in enumerate(generators(name, shop))
            ]
            everything += alike
            print(f"| {_shop_cells(shop)} | {_false_cells(alike)} |", flush=True)
        print(f"| **These** | | | {_false_cells(everything)} |")

    print("\n| Fault | Spending | Orders a day | From | In a week | Ever | Repeated |")
    for name, shop in product(REVENUE_FAULTS, FAULTY_SHOPS):
        lines = [revenue_line(name, shop, rng) for rng in generators(name, shop)]
        print(f"| {name} | {_shop_cells(shop)} | {_fault_cells(lines)} |", flush=True)

    print("\n| Fault | In a week | Ever | Repeated |")
    for name, title in METRIC_FAULTS.items():
        print(f"| {title} | {_fault_cells([metric_line(name, rng) for rng in generators(name)])} |")
    harmless = [metric_line(name, rng) for name in HARMLESS for rng in generators(name)]
    print(f"\nHarmless lines with every metric (model-years, false alerts, rate): {_false_cells(harmless)}")


if __name__ == "__main__":
    main()
