"""One business line and task: its stored figures by model, and its traffic."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import pandas as pd

from .choice import MIN_COVERAGE
from .rows import Floats, Rows, on_same_days

_NOTHING = Rows.of(pd.DataFrame())


@dataclass
class Source:
    name: str
    basis: str
    models: dict[str, Rows] = field(default_factory=dict)
    pairs: dict[tuple[str, str], Rows] = field(default_factory=dict)

    def of(self, model: str) -> Rows:
        return self.models.get(model, _NOTHING)


@dataclass(frozen=True)
class Traffic:
    first: int  # the day of row 0, counted from 1970
    models: list[str]
    impressions: Floats  # days by models; 0 for none, 1 where only a rate is known


@dataclass
class Line:
    business_line: str
    task: str
    sources: dict[tuple[str, str], Source] = field(default_factory=dict)
    online: dict[str, Rows] = field(default_factory=dict)
    logged: dict[str, Rows] = field(default_factory=dict)  # the served rows' rates, where a report wins

    @property
    def key(self) -> dict[str, str]:
        return {"business_line": self.business_line, "task": self.task}

    def online_of(self, model: str) -> Rows:
        return self.online.get(model, _NOTHING)

    def arms(self, model: str, baseline: str, first: float, last: float) -> tuple[Rows, Rows]:
        """Both models' rates on days when one source has both: two sources never count quite alike."""
        options = []
        for rates in (self.online, self.logged):
            own, other = on_same_days(
                *(rates.get(name, _NOTHING).between(first, last) for name in (model, baseline))
            )
            same = own.codes("source") == other.codes("source")
            options.append((own.take(same), other.take(same)))
        reported, logged = options
        return reported if len(reported[0]) >= MIN_COVERAGE * len(logged[0]) else logged

    @cached_property
    def traffic(self) -> Traffic:
        """Online counts; where there are none, the rows that each model served."""
        counts = [
            (model, rows["day"], np.where(np.isnan(rows["impressions"]), rows["trials"], rows["impressions"]))
            for model, rows in self.online.items()
        ]
        if all(np.isnan(count).all() for _, _, count in counts):
            served = [source for source in self.sources.values() if source.basis == "served"]
            counts += [
                (name, rows["day"], rows["rows"]) for one in served for name, rows in one.models.items()
            ]
        models = sorted({model for model, _, _ in counts})
        first = int(min((days[0] for _, days, _ in counts), default=0))
        last = int(max((days[-1] for _, days, _ in counts), default=-1))
        impressions = np.zeros((last - first + 1, len(models)))
        for model, days, count in counts:
            impressions[days.astype(np.intp) - first, models.index(model)] = np.where(
                np.isnan(count), 1, count
            )
        return Traffic(first, models, impressions)


def split_lines(
    offline: pd.DataFrame, online: pd.DataFrame, pairs: pd.DataFrame, logged: pd.DataFrame | None = None
) -> Iterator[Line]:
    lines: dict[tuple[str, str], Line] = {}

    def line(name: str, task: str) -> Line:
        return lines.setdefault((name, task), Line(name, task))

    for (name, task, model), rows in _by(online, "model"):
        line(name, task).online[model] = rows
    for (name, task, model), rows in () if logged is None else _by(logged, "model"):
        line(name, task).logged[model] = rows
    for (name, task, source, basis, model), rows in _by(offline, "source", "basis", "model"):
        line(name, task).sources.setdefault((source, basis), Source(source, basis)).models[model] = rows
    for (name, task, source, model, other), rows in _by(pairs, "source", "model", "other"):
        if shared := line(name, task).sources.get((source, "shared")):
            shared.pairs[model, other] = rows
    return (lines[key] for key in sorted(lines))


def _by(frame: pd.DataFrame, *names: str) -> Iterator[tuple[tuple[str, ...], Rows]]:
    return Rows.of(frame, ordered_by="day").groups("business_line", "task", *names)


def as_date(day: float) -> date:
    return date(1970, 1, 1) + timedelta(days=day)
