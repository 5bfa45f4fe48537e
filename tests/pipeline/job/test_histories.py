"""Seeded histories of ordinary operations. After each run, every day equals a run from scratch, or keeps its
earlier numbers with a visible reason; and only a day whose input has lost rows or is corrupt may be kept.

AUCWATCH_HISTORIES=50 tries that many histories for each kind of source.
"""

import os
from collections import defaultdict
from random import Random

import pytest
from aucwatch.models import reads
from aucwatch.pipeline.job.forget import forget
from aucwatch.pipeline.stores import open_store

from tests.pipeline.job.worlds import DailyLogs, DailyQuery, JoinedLogs, RollingLog, RollingReport
from tests.site import Site, day

RUNS, TODAY = 8, 12
NUMBERS = {"offline": ["rows", "positives", "auc", "gauc"], "online": ["trials", "events"]}


def numbers(site, alias):
    """By day. A model is under its name in the log, so a day that has not followed its rename differs."""
    found = defaultdict(dict)
    with open_store(site.config) as store, store.read() as conn:
        for table, columns in NUMBERS.items():
            for row in getattr(reads, table)(conn).fillna(dict.fromkeys(columns, -1)).to_dict("records"):
                model = {alias or "dnn": "dnn", "din": "din"}.get(row["model"], f"stale {row['model']}")
                key = (table, model, row["task"])
                number = (row["day"].date() - day(0)).days
                assert key not in found[number], "stored under two sources"
                found[number][key] = [round(row[column], 9) for column in columns]
    return dict(found)


class History:
    def __init__(self, folder, kind, seed):
        self.site, self.random, self.done = Site(folder, ""), Random(seed), []
        self.world, self.newest, self.stored, self.kept = kind(self.site), 0, {}, set()
        self.eroded = {}  # UTC day -> its parts as they were before they lost rows
        self.is_recounted = False  # by a setting, since the last run
        self.in_doubt = set()  # days whose input and settings have both changed, so that a person must say
        for _ in range(3):
            self.add()

    def add(self):
        self.newest = min(self.newest + 1, TODAY - 3)
        if self.newest not in self.eroded and (self.newest, 0) not in self.world.parts:
            self.world.parts |= {
                (self.newest, part): self.world.new_part(self.newest, part, 0) for part in (0, 1)
            }

    def replace(self):
        """A correction of scores and clicks."""
        if whole := [key for key in self.world.parts if key[0] not in self.eroded]:
            rows = self.world.parts[key := self.random.choice(whole)]
            clicks = rows["click"].where(rows["conversion"] == 1, 1 - rows["click"])
            self.world.parts[key] = rows.assign(pctr=rows["pctr"].to_numpy()[::-1], click=clicks)

    def _erode(self, key, rows):
        self.eroded.setdefault(
            key[0], {each: part for each, part in self.world.parts.items() if each[0] == key[0]}
        )
        self.world.parts.pop(key) if rows is None else self.world.parts.update({key: rows})

    def expire(self):
        for key in sorted(self.world.parts)[:-2][: self.random.randint(1, 3)]:
            self._erode(key, None)

    def cut(self):
        key = max(self.world.parts)
        self._erode(
            key, self.world.parts[key][:-60] if len(self.world.parts[key]) > 120 else self.world.parts[key]
        )

    def corrupt(self):
        self.world.corrupt.add(self.random.choice(sorted(self.world.parts))[0])

    def mend(self):
        self.world.corrupt.clear()
        if self.random.random() < 0.5:
            while self.eroded:
                self.world.parts |= self.eroded.popitem()[1]

    def exclude(self):
        self.world.excluding, self.is_recounted = not self.world.excluding, True

    def change_zone(self):
        self.world.zone = self.random.choice(["UTC", "Asia/Shanghai", "America/New_York"])
        self.is_recounted = True

    def change_weights(self):
        self.world.weights = self.random.choice(["impressions", "equal"])

    def rename_model(self):
        self.world.alias = f"dnn_{len(self.done)}"

    def rename_source(self):
        self.world.name = f"source_{len(self.done)}"

    def forget_a_day(self):
        if self.stored:
            number = self.random.choice(sorted(self.stored))
            name = self.site.config.sources[0].name
            forget(self.site.config, name, first=day(number), last=day(number), confirm=bool)
            del self.stored[number]

    def step(self):
        operations = [self.add, self.add, self.replace, self.expire, self.expire, self.cut, self.corrupt]
        operations += [self.mend, self.mend, self.exclude, self.change_zone, self.change_weights]
        operations += [self.rename_model, self.rename_source, self.forget_a_day]
        for operation in self.random.sample(operations, self.random.randint(1, 2)):
            self.done.append(operation.__name__)
            operation()

    def run_and_check(self):
        world, site = self.world, self.site
        world.write()
        site.configure(f'store = "sqlite:///scratch_{len(self.done)}.db"\n{world.settings()}')
        site.run(today=TODAY)
        scratch = numbers(site, world.alias)
        site.configure(world.settings())
        failures = site.run(today=TODAY).failures
        self.done.append("RUN")
        now, statuses = numbers(site, world.alias), site.statuses()

        assert bool(failures) == ("failed" in statuses.values())
        assert world.corrupt or not failures
        touched = {number + step for number in (*self.eroded, *world.corrupt) for step in (-1, 0, 1)}
        if self.is_recounted:
            self.in_doubt |= self.kept
            if self.eroded and not isinstance(world, DailyLogs):  # a file that is smaller may have been cut
                self.in_doubt.add(max(self.stored, default=0))
        touched |= self.in_doubt
        for number in sorted({*scratch, *now, *self.stored}):
            before, after = self.stored.get(number), now.get(number)
            if after != scratch.get(number):
                assert after == before, f"day {number} is neither new nor as it was"
                assert statuses.get(number) in ("kept", "failed") or failures, f"day {number} has no reason"
                assert number in touched or failures, f"day {number} is kept though its input is whole"
            if before and not self.is_recounted and number in self.eroded:
                assert after, f"day {number} was lost"
                assert trials(after) >= trials(before), f"day {number} was replaced by its remains"
        self.stored, self.kept = now, {number for number, status in statuses.items() if status == "kept"}
        self.in_doubt &= set(now) if failures else self.kept
        self.is_recounted &= bool(failures) or "kept" in statuses.values()


def trials(figures):
    """Impressions and conversions, which no correction here lowers."""
    online = {(model, task): values for (table, model, task), values in figures.items() if table == "online"}
    return sum(
        sum(values) if task == "ctcvr" else values[0] * (task == "ctr")
        for (_, task), values in online.items()
    )


@pytest.mark.parametrize("seed", range(int(os.environ.get("AUCWATCH_HISTORIES", "2"))))
@pytest.mark.parametrize("kind", [DailyLogs, RollingLog, RollingReport, JoinedLogs, DailyQuery])
def test_every_day_is_as_from_scratch_or_kept_with_a_reason(tmp_path, kind, seed):
    history = History(tmp_path, kind, f"{kind.__name__} {seed}")
    for _ in range(RUNS):
        try:
            history.run_and_check()
        except AssertionError as error:
            error.add_note(" ".join(history.done))
            raise
        history.step()
