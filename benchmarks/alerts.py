"""How often alerts are right, through `aucwatch run` with default settings, on simulated histories.

Run as `python -m benchmarks.alerts`. The rules were tuned on seeds under 100.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from .alert_histories import (
    CONVERSION_DAYS,
    DAYS,
    FAULTS,
    HARD_FAULTS,
    HARMLESS,
    START,
    Line,
    World,
    reports,
    simulate,
    write_project,
)

WORLDS = {
    "standard": World(),
    "rough": World(
        weekday=(0.1, 0.005),
        trend=(0.1, 0.006),
        day_noise=(0.025, 0.0025),
        model_memory=0.7,
        tail_degrees=5,
        dispersion=2,
    ),
    "uncounted": replace(World(), counts=False),
}
TITLES = {
    "ctr_down": "One model's CTR down 5% (16% if alone)",
    "auc_up": "Its AUC up 0.02 (0.03 if alone)",
    "auc_down": "Its AUC down 0.02 (0.03 if alone)",
    "bad_launch": "A launch with AUC +0.01 and CTR -3%",
    "line_down": "A whole line's CTR down 16%",
    "cvr_down": "One model's CVR down 10% (20% if alone), conversions late",
    "slow_drift": "One model's CTR drifting down 6% (20% if alone) over 40 days",
    "quiet": "Quiet lines",
    "sales_event": "Three sales events of 1 to 3 days",
    "good_launch": "A good launch",
    "ramp": "A ramp from 5% to full traffic",
    "tiny": "Tiny lines",
    "late_conversions": "Quiet lines, conversions late",
}
WITH_CONVERSIONS = ("cvr_down", "late_conversions")
IN_TIME = 2  # days after a fault's first, so that three days of data hold it
USUAL_RULE_DAYS = 28

Alarm = tuple[int, str | None]  # the day of data, and the model named


@dataclass
class Outcome:
    line: Line
    alarms: list[Alarm]
    usual_alarms: list[Alarm]


def measure(scenarios: list[str], lines_each: int, world: World, seed: int) -> list[Outcome]:
    lines = [
        simulate(f"{scenario}_{index}", scenario, np.random.default_rng([seed, kind, index]), world)
        for kind, scenario in enumerate(TITLES)
        if scenario in scenarios
        for index in range(lines_each)
    ]
    figures = [reports(line, world) for line in lines]
    alarms: dict[str, list[Alarm]] = {line.name: [] for line in lines}
    with tempfile.TemporaryDirectory() as folder:
        config = write_project(Path(folder), figures)
        _aucwatch(config, "run")
        for alert in json.loads(_aucwatch(config, "show", "alerts", "--format", "json")):
            waited = 0 if alert["task"] in ("ctr", None) else CONVERSION_DAYS
            day = (date.fromisoformat(alert["fired"]) - START).days - waited
            alarms[alert["business_line"]].append((day, alert["model"]))
    return [
        Outcome(line, sorted(alarms[line.name], key=lambda alarm: alarm[0]), usual_rule(*tables))
        for line, tables in zip(lines, figures, strict=True)
    ]


def _aucwatch(config: Path, *arguments: str) -> str:
    command = [Path(sys.executable).with_name("aucwatch"), *arguments, "--config", config]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def usual_rule(offline: pd.DataFrame, online: pd.DataFrame) -> list[Alarm]:
    """AUC or CTR beyond 3 sd of a model's first 28 days. Such days in a row are one alarm."""
    ctr = online["ctr"] if "ctr" in online else online["clicks"] / online["impressions"]
    days = online[["time", "model"]].assign(ctr=ctr, auc=offline["auc"][: len(online)])
    alarms = []
    for model, rows in days.groupby("model"):
        values = rows[["ctr", "auc"]].to_numpy()
        usual = values[:USUAL_RULE_DAYS]
        if len(values) > USUAL_RULE_DAYS:
            beyond = (abs(values - usual.mean(axis=0)) > 3 * usual.std(axis=0, ddof=1)).any(axis=1)
            beyond[:USUAL_RULE_DAYS] = False
            starts = rows["time"][beyond & ~np.roll(beyond, 1)]
            alarms += [((day - START).days, str(model)) for day in starts]
    return sorted(alarms)


def _catch(line: Line, alarms: list[Alarm]) -> tuple[float, bool]:
    """The delay of the first alarm from the fault's first day on, and whether it names the culprit."""
    assert line.fault_day is not None
    day, model = next((alarm for alarm in alarms if alarm[0] >= line.fault_day), (np.inf, ""))
    return day - line.fault_day, model == (None if line.culprit is None else line.models[line.culprit])


def fault_row(title: str, outcomes: list[Outcome]) -> str:
    delays, named = np.array([_catch(each.line, each.alarms) for each in outcomes]).T
    usual_delays = np.array([_catch(each.line, each.usual_alarms)[0] for each in outcomes])
    found = np.isfinite(delays)
    cells = [
        len(outcomes),
        f"{(delays <= IN_TIME).mean():.1%}",
        f"{found.mean():.1%}",
        f"{np.median(delays):.0f}",
        f"{named.mean():.1%}",
        f"{(usual_delays <= IN_TIME).mean():.0%}",
    ]
    return f"| {title} | {' | '.join(map(str, cells))} |"


def harmless_row(title: str, outcomes: list[Outcome]) -> str:
    years = sum(each.line.model_years for each in outcomes)
    ours, usual = (sum(len(getattr(each, rule)) for each in outcomes) for rule in ("alarms", "usual_alarms"))
    return f"| {title} | {years:.0f} | {ours} | {ours / years:.3f} | {usual / years:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=150, help=f"lines of {DAYS} days for each scenario")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--world", choices=WORLDS, default="standard")
    options = parser.parse_args()
    world = WORLDS[options.world]
    batches = [[name for name in TITLES if name not in WITH_CONVERSIONS], list(WITH_CONVERSIONS)]
    outcomes = [each for batch in batches for each in measure(batch, options.lines, world, options.seed)]

    def of(*scenarios: str) -> list[Outcome]:
        return [each for each in outcomes if each.line.scenario in scenarios]

    print("| Fault | Faults | Within 3 days | Ever | Median delay, days | Right model | Usual rule, 3 days |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    print(*(fault_row(TITLES[name], of(name)) for name in FAULTS), sep="\n")
    print(fault_row("**These four**", of(*FAULTS)))
    print(*(fault_row(TITLES[name], of(name)) for name in HARD_FAULTS), sep="\n")
    print("\n| Harmless | Model-years | False alerts | Per model-year | Usual rule, per model-year |")
    print("|---|--:|--:|--:|--:|")
    print(*(harmless_row(TITLES[name], of(name)) for name in HARMLESS), sep="\n")
    print(harmless_row("**These five**", of(*HARMLESS)))
    print(harmless_row(TITLES["late_conversions"], of("late_conversions")))


if __name__ == "__main__":
    main()
