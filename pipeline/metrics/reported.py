"""Each day's figures from a report's rows, or from a table of AUCs that were computed elsewhere."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...models.figures import DayFigures, group_of
from ..config import Config, OfflineSource, SourceConfig, Task
from ..config.base import suggest
from ..config.sources import REPORTED_METRICS
from ..errors import InputError

_KEY = ["day", "business_line", "model"]


def reported_figures(rows: pd.DataFrame, config: Config, source: SourceConfig) -> Iterator[DayFigures]:
    if rows.empty:
        return
    days = {day: DayFigures(day, count) for day, count in sorted(Counter(rows["day"]).items())}
    offline = isinstance(source, OfflineSource)
    figures = _offline(rows, config, source) if isinstance(source, OfflineSource) else _online(rows, config)
    faulty = figures.pop("problem")
    for row, problem in zip(_records(figures[faulty.notna()]), faulty.dropna(), strict=True):
        where = f"{row['origin']}: {row['business_line']}, {row['model']}, {row['task']} on {row['day']}"
        days[row["day"]].problems.append(f"{where} {problem}")
        days[row["day"]].failed.append(group_of(row))
    for row in _records(figures[faulty.isna()].drop(columns="origin")):
        day = days[row.pop("day")]
        (day.offline if offline else day.online).append(row)
    yield from days.values()


def _records(frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    names = list(frame.columns)
    columns = [frame[name].astype(object).where(frame[name].notna(), None).tolist() for name in names]
    return (dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True))


def _offline(rows: pd.DataFrame, config: Config, source: OfflineSource) -> pd.DataFrame:
    """AUCs cannot be added or averaged, so one row must stand for each model's day."""
    tasks = {name.lower(): name for name in config.all_tasks}
    written = rows["task"]
    rows = rows.assign(task=written.str.lower().map(tasks))
    if (unknown := rows["task"].isna()).any():
        name, origin = written[unknown].iloc[0], rows["origin"][unknown].iloc[0]
        hint = suggest(name, list(config.all_tasks))
        raise InputError(
            f"{origin}: unknown task {name!r}; use `rename`, `exclude` or define it in [tasks], or {hint}"
        )
    key, metrics = [*_KEY, "task"], [name for name in REPORTED_METRICS if name in rows]
    rows = rows.sort_values(["moment", "modified"], kind="stable").drop_duplicates(
        [*key, "moment", *metrics], keep="last"
    )
    disputed = rows.duplicated([*key, "moment"], keep=False) & (source.overlap != "latest")
    rows = rows.assign(disputed=disputed).drop_duplicates(key, keep="last")
    figures = rows.reindex(columns=[*key, "origin", *dict.fromkeys(["auc", *metrics])])
    for name in {"rows", "positives"} & set(metrics):
        figures[name] = figures[name].round().astype("Int64")
    twice = 'has several different AUCs; keep one with `exclude`, or the last with overlap = "latest"'
    above_one = (rows.reindex(columns=["auc", "gauc"]) > 1).any(axis=1)
    return figures.assign(
        basis="reported",
        reason=_first_true((figures["auc"].isna(), "the table gives no AUC")),
        problem=_first_true((rows["disputed"], twice), (above_one, "has an AUC above 1")),
    )


def _online(rows: pd.DataFrame, config: Config) -> pd.DataFrame:
    tasks = config.all_tasks
    nothing = pd.Series(np.nan, rows.index)
    counts: dict[str | None, pd.Series] = {None: rows.get("impressions", nothing)}
    counts |= {
        event: rows.get(f"{event}s", nothing)
        for task in tasks.values()
        for event in (task.event, task.over)
        if event
    }
    rates = {name: rows[name] for name in tasks if name in rows}
    if {"ctr", "cvr"} <= rates.keys() and "ctcvr" not in rates and tasks["ctcvr"] == Task(event="conversion"):
        rates["ctcvr"] = rates["ctr"] * rates["cvr"]
    # A rate and one of its counts give the other, which is the weight that several rows need.
    for name, rate in [*rates.items()] * 2:
        event, over = tasks[name].event, tasks[name].over
        counts[event] = counts[event].fillna(rate * counts[over])
    groups = rows.groupby(_KEY, sort=False).ngroup().to_numpy()
    keys = rows.drop_duplicates(_KEY)[[*_KEY, "origin"]].reset_index(drop=True)
    keys["impressions"] = counts[None].groupby(groups).sum(min_count=1)

    def stated(event: str | None) -> bool:
        return (f"{event}s" if event else "impressions") in rows or bool(counts[event].notna().any())

    # A task that the report cannot speak of must not displace another source's figure.
    known = [
        name for name, task in tasks.items() if name in rates or (stated(task.event) and stated(task.over))
    ]
    frames = [
        keys.assign(
            task=name,
            served=False,
            **_rate(counts[task.event], counts[task.over], rates.get(name, nothing), groups, name),
        )
        for name, task in tasks.items()
        if name in known or (not known and stated(task.event))
    ]
    return pd.concat(frames, ignore_index=True)


def _rate(
    events: pd.Series, trials: pd.Series, stated: pd.Series, groups: np.ndarray, task: str
) -> dict[str, Any]:
    """Counts add up. Among counted rows a blank is nothing; a day of only blanks is unknown."""
    weights = trials.fillna((events / stated).where(stated > 0))
    unweighted = (weights.isna() & ((events > 0) | stated.notna())).groupby(groups).any()
    events, trials, weights = (
        values.groupby(groups).sum(min_count=1) for values in (events, trials, weights)
    )
    lowest, highest = stated.groupby(groups).min(), stated.groupby(groups).max()
    rate = (
        (events / weights)
        .where(~unweighted & (weights > 0))
        .fillna(lowest.where((lowest == highest) & (trials != 0)))
    )
    binomial = (rate * (1 - rate) / trials).where((rate <= 1) & (trials > 0))
    return {
        "trials": trials,
        "events": events,
        "rate": rate,
        "rate_se": np.sqrt(binomial),
        "reason": _first_true(
            (rate.isna() & (trials == 0), "there was nothing to count it over"),
            (rate.isna(), "the report lacks a count that this rate needs"),
            (trials.isna(), "the report gives a rate without counts, so its error is unknown"),
            (rate > 1, "there are more events than trials, so the error is unknown"),
        ),
        "problem": _first_true(
            (
                unweighted & (lowest < highest),
                "has several rates, and no counts to weight them by; add the counts",
            ),
            ((rate > 1) & (task == "ctr"), "has more clicks than impressions; are the columns swapped?"),
        ),
    }


def _first_true(*cases: tuple[pd.Series, str]) -> pd.Series:
    found = np.full(len(cases[0][0]), None, object)
    for condition, text in reversed(cases):
        found[condition.to_numpy(bool)] = text
    return pd.Series(found, cases[0][0].index, object)
