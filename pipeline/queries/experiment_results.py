"""Experiments, each with all of its lifts, and what it won and lost."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from ...models import headlines
from ..common.metric import Metric
from ..config import Config
from ..stats.intervals import Z
from .conclusions import lifts
from .fields import delta_fields
from .records import Row, records
from .selection import Selection

LIFT_FIELDS = ["online_lift", "online_lift_se", "online_lift_low", "online_lift_high"]
_ABOUT = ["business_line", "task", "outcome", "model", "baseline", "first_day", "basis", "reason"]


@dataclass(frozen=True)
class Change:
    """A difference from the baseline, signed so that above 0 is better."""

    gain: float
    is_clear: bool  # its 95% interval leaves out 0

    @property
    def is_win(self) -> bool:
        return self.is_clear and self.gain > 0

    @property
    def is_loss(self) -> bool:
        return self.is_clear and self.gain < 0


@dataclass(frozen=True)
class Experiment:
    """A challenger against its baseline. The table `lifts` has a row for each of its outcomes."""

    row: Row  # the one for a task's own rate, where there is one
    lifts: dict[str, Row]  # by outcome
    signs: dict[str, int]  # of the outcomes; -1 where lower is better

    def offline_change(self, metric: Metric) -> Change | None:
        return metric_change(self.row, metric)

    def online_change(self, outcome: str) -> Change | None:
        return _change(self.lifts.get(outcome, {}), "online_lift", self.signs.get(outcome, 1))

    @cached_property
    def wins(self) -> list[Row]:
        return [row for row, change in self._clear_changes() if change.is_win]

    @cached_property
    def losses(self) -> list[Row]:
        return [row for row, change in self._clear_changes() if change.is_loss]

    def _clear_changes(self) -> Iterator[tuple[Row, Change]]:
        """Extra clicks dilute conversions per click, so those count only if those per impression agree."""
        for outcome, row in self.lifts.items():
            change = self.online_change(outcome)
            if change and change.is_clear and change.gain * (row.get("per_impression_lift") or 0) >= 0:
                yield row, change


def metric_change(row: Row, metric: Metric) -> Change | None:
    """For a row of lifts or of pairs."""
    change = _change(row, f"{metric.name}_delta", metric.sign)
    basis = row.get(f"{metric.name}_delta_basis") or row.get("basis")
    # On each model's own traffic, such a metric would agree with the rate by arithmetic.
    if change and metric.rises_with_base_rate and basis == "served":
        return Change(change.gain, is_clear=False)
    return change


def experiments(conn: Connection, config: Config, selection: Selection) -> list[Experiment]:
    """Of one task, oldest first."""
    rows = sorted(records(lifts(conn, config, selection)), key=lambda row: row["number"])
    return _grouped(rows, config, lambda row: (row["business_line"], row["number"]))


def running_experiments(conn: Connection, config: Config) -> list[Experiment]:
    """In all lines. Each task judges the same two models, so here one experiment has the lifts of all."""
    deltas, tasks = delta_fields(config), list(config.all_tasks)
    rows = records(headlines.running_lifts(conn, [*_ABOUT, *LIFT_FIELDS, "per_impression_lift", *deltas]))

    def preference(row: Row) -> tuple[bool, int]:
        """The first task that has offline results speaks for the experiment."""
        return all(row[field] is None for field in deltas), [*tasks, row["task"]].index(row["task"])

    rows.sort(key=preference)
    return _grouped(rows, config, lambda row: (row["business_line"], row["model"], row["baseline"]))


def _grouped(rows: list[Row], config: Config, key: Callable[[Row], Hashable]) -> list[Experiment]:
    """An outcome that the config no longer has is left out, as nothing says which way is better."""
    rows = [row for row in rows if row["outcome"] == row["task"] or row["outcome"] in config.outcomes]
    groups: dict[Hashable, dict[str, Row]] = defaultdict(dict)
    for row in sorted(rows, key=lambda row: row["outcome"] != row["task"]):
        held = groups[key(row)].get(row["outcome"])
        if held is None or (held["online_lift"] is None and row["online_lift"] is not None):
            groups[key(row)][row["outcome"]] = row
    signs = {name: outcome.sign for name, outcome in config.outcomes.items()}
    in_order = (groups[each] for each in dict.fromkeys(map(key, rows)))
    return [Experiment(next(iter(group.values())), group, signs) for group in in_order]


def _change(row: Row, field: str, sign: int) -> Change | None:
    if (value := row.get(field)) is None:
        return None
    low, high, error = (row.get(f"{field}_{end}") for end in ("low", "high", "se"))
    if low is not None and high is not None:
        return Change(sign * value, low > 0 or high < 0)
    return Change(sign * value, error is not None and abs(value) > Z * error)
