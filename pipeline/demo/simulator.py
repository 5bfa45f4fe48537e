"""Users, items and models, row by row.

A click's true log-odds are the user's mood plus how well the item matches their taste, less a position
effect. A model sees a noisy view of each, shows the best-looking of several items, and logs what it
predicted. A purchase depends on the user's intent, which models see well, and on prices and stock, which
they do not see at all.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from . import story
from .story import Line, Model

Floats = NDArray[np.floating]
Indices = NDArray[np.intp]

USERS, ITEMS, TASTES, CANDIDATES, POSITIONS = 60_000, 2_000, 32, 6, 3
PLATFORMS = ("android", "ios", "web")
MOOD_SD, MATCH_SD, INTENT_SD = 1.1, 1.0, 2.6
HABIT_SHARE = 0.1  # of the variance in mood, that a user keeps from day to day
POSITION_EFFECT = 0.2
REPLAY_SHARE = 0.5  # traffic with items shown at random, as a share of the served traffic
REPLAY_NEGATIVES_KEPT = 0.2
CONVERSION_DAYS = 3

# By the simulation's day, not the calendar's, so that the results are the same whenever the demo is run.
_WEEKLY_LOGIT = (-0.03, -0.04, -0.02, 0.0, 0.02, 0.07, 0.05)
_HOURLY = 1.2 - np.cos((np.arange(24) - 4) * np.pi / 12)
_HOUR_OF_DRAW = np.repeat(np.arange(24), (_HOURLY * 40).astype(int))


@dataclass(frozen=True)
class Conditions:
    """What a day is like for every model of a line."""

    impressions: int
    click_logit: float
    purchase_logit: float
    freshness: float  # of the features that all models share: scales their skills


class Market:
    """One business line's users and items. Any day can be simulated alone, and always gives the same rows."""

    def __init__(self, line: Line, seed: int) -> None:
        self.line = line
        self.seed = (seed, story.LINES.index(line))
        rng = np.random.default_rng(self.seed)
        self.habit = _normal(rng, USERS)
        self.taste = rng.integers(TASTES, size=USERS)
        self.platform = rng.choice(len(PLATFORMS), USERS, p=[0.6, 0.3, 0.1]).astype(np.int8)
        self.match = _normal(rng, TASTES * ITEMS)  # of each item with each taste

    def logs(self, day: int, calendar_day: date, days_since: int) -> tuple[pa.Table, pa.Table]:
        """The served and the replay log, with the purchases made up to `days_since` days later."""
        rng = np.random.default_rng((*self.seed, 1, day))
        today = _Day(self, day, self._conditions(day), rng)
        return today.served(calendar_day, days_since), today.replay(days_since)

    def _conditions(self, day: int) -> Conditions:
        # Recent days' shocks linger, so each series has memory.
        memory = 0.5 ** np.arange(8)
        shocks = [np.random.default_rng((*self.seed, 2, day + 8 - lag)).normal(size=3) for lag in range(8)]
        demand, prices, freshness = memory @ shocks / np.linalg.norm(memory)
        sale = day in story.SALES_EVENT
        sold_out = self.line.name == story.STOCK_OUT_LINE and day in story.STOCK_OUT
        weekly = _WEEKLY_LOGIT[day % 7]
        return Conditions(
            impressions=int(self.line.impressions * (1 + weekly) * (1.3 if sale else 1)),
            click_logit=float(self.line.click_logit + weekly + 0.012 * demand + 0.33 * sale),
            purchase_logit=float(
                self.line.purchase_logit + weekly + 0.04 * prices + 0.35 * sale - 0.7 * sold_out
            ),
            freshness=float(1 + 0.2 * np.tanh(0.4 * freshness)),
        )


class _Day:
    """Causes are standard normal until they are scaled into log-odds."""

    def __init__(self, market: Market, day: int, conditions: Conditions, rng: np.random.Generator) -> None:
        self.market, self.day, self.conditions, self.rng = market, day, conditions, rng
        self.shares = story.traffic(market.line, day)
        self.visitors = rng.choice(USERS, conditions.impressions // 4, replace=False)
        passing = _normal(rng, len(self.visitors))
        self.mood = HABIT_SHARE**0.5 * market.habit[self.visitors] + (1 - HABIT_SHARE) ** 0.5 * passing
        self.mood_error = _normal(rng, len(self.visitors))

    def served(self, calendar_day: date, days_since: int) -> pa.Table:
        visits = self._visits(self.conditions.impressions)
        # Users stay with their model until the set of models changes.
        line_up = sum(
            1 << story.MODEL_NAMES.index(model.name) for model, share in self.shares.items() if share
        )
        lot = np.random.default_rng((*self.market.seed, 3, line_up)).random(USERS)[self.visitors]
        arm = np.searchsorted(np.cumsum(list(self.shares.values()))[:-1], lot, side="right")[visits]
        arms = [
            self._serve(model, visits[arm == index], days_since)
            for index, (model, share) in enumerate(self.shares.items())
            if share
        ]
        table = pa.concat_tables(arms)
        minutes = self.rng.choice(_HOUR_OF_DRAW, len(table)) * 60 + self.rng.integers(60, size=len(table))
        times = np.datetime64(calendar_day, "s") + minutes * 60
        return table.add_column(0, "time", pa.array(times))

    def _serve(self, model: Model, visits: Indices, days_since: int) -> pa.Table:
        rng, users, rows = self.rng, self.visitors[visits], np.arange(len(visits))
        items = rng.integers(ITEMS, size=(len(visits), CANDIDATES), dtype=np.int32)
        match = self.market.match[self.market.taste[users, None] * ITEMS + items]
        seen = _view(match, _normal(rng, match.shape), model.match * self.conditions.freshness)
        read_as = visits.copy()
        if self._is(model, story.BROKEN_LINE, story.BROKEN, story.SERVING_FAULT):
            # The feature service often returns another user's history, and the model trusts it as ever.
            on_platform = self.market.platform[users] == PLATFORMS.index(story.BROKEN_PLATFORM)
            hit = on_platform & (rng.random(len(visits)) < 0.4)
            seen[hit], read_as[hit] = rng.permutation(seen[hit]), rng.permutation(visits[hit])
        shown = seen.argmax(axis=1)
        position = rng.integers(POSITIONS, size=len(visits), dtype=np.int8)
        intent = _normal(rng, len(visits))
        click = self._clicks(visits, match[rows, shown], position)
        return pa.Table.from_pydict(
            {
                "model": _named(np.zeros(len(visits), np.int8), (model.name,)),
                "user": users.astype(np.int32),
                "platform": _named(self.market.platform[users], PLATFORMS),
                "position": position + 1,
                "pctr": self._click_score(model, read_as, seen[rows, shown], position),
                "pcvr": self._purchase_score(model, intent, _normal(rng, len(visits))),
                "click": click,
                "conversion": click & self._purchases(intent, model.bargains, days_since),
            }
        )

    def replay(self, days_since: int) -> pa.Table:
        """Items shown at random, so that the rows favour no model, then scored by every model."""
        rng = self.rng
        visits = self._visits(int(self.conditions.impressions * REPLAY_SHARE))
        items = rng.integers(ITEMS, size=len(visits))
        match = self.market.match[self.market.taste[self.visitors[visits]] * ITEMS + items]
        position = rng.integers(POSITIONS, size=len(visits), dtype=np.int8)
        click = self._clicks(visits, match, position)
        kept = click | (rng.random(len(visits)) < REPLAY_NEGATIVES_KEPT)
        visits, match, position, click = visits[kept], match[kept], position[kept], click[kept]
        intent = _normal(rng, len(visits))
        columns = {
            "user": self.visitors[visits].astype(np.int32),
            "click": click,
            "conversion": click & self._purchases(intent, 0.0, days_since),
        }
        common_error = _normal(rng, (2, len(visits)))  # models share most of their features
        for model in self.shares:
            match_error, intent_error = 0.96 * common_error + 0.28 * _normal(rng, common_error.shape)
            seen = _view(match, match_error, model.match * self.conditions.freshness)
            if self._is(model, story.LEAK_LINE, story.LEAKING, story.LEAK):
                seen += 0.45 * click  # a counter, joined after the fact, that includes this very click
            columns[f"pctr_{model.name}"] = self._click_score(model, visits, seen, position)
            columns[f"pcvr_{model.name}"] = self._purchase_score(model, intent, intent_error)
        return pa.table(columns)

    def _visits(self, count: int) -> Indices:
        """Whose each impression is, as an index into the day's visitors. Some browse far more than others."""
        return (self.rng.random(count) ** 1.3 * len(self.visitors)).astype(np.intp)

    def _is(self, model: Model, line: str, name: str, days: range) -> bool:
        return (self.market.line.name, model.name) == (line, name) and self.day in days

    def _click_logit(self, mood: Floats, match: Floats, position: NDArray[np.int8]) -> Floats:
        logit = self.conditions.click_logit + MOOD_SD * mood + MATCH_SD * match
        return logit - POSITION_EFFECT * (position - 1).astype(np.float32)

    def _clicks(self, visits: Indices, match: Floats, position: NDArray[np.int8]) -> NDArray[np.bool_]:
        return self.rng.random(len(visits)) < _chance(self._click_logit(self.mood[visits], match, position))

    def _click_score(
        self, model: Model, visits: Indices, match: Floats, position: NDArray[np.int8]
    ) -> Floats:
        freshness = self.conditions.freshness
        mood = _view(self.mood[visits], self.mood_error[visits], model.mood * freshness)
        unseen = MOOD_SD**2 * (1 - model.mood * freshness) + MATCH_SD**2 * (1 - model.match * freshness)
        return _chance(self._click_logit(mood, match, position), unseen)

    def _purchases(self, intent: Floats, bargains: float, days_since: int) -> NDArray[np.bool_]:
        wants = self.rng.random(len(intent)) < _chance(
            self.conditions.purchase_logit + bargains + INTENT_SD * intent
        )
        delay = np.minimum(self.rng.exponential(0.7, len(intent)), CONVERSION_DAYS)
        return wants & (delay <= days_since + 0.5)

    def _purchase_score(self, model: Model, intent: Floats, error: Floats) -> Floats:
        seen = _view(intent, error, model.intent)
        return _chance(self.market.line.purchase_logit + INTENT_SD * seen, INTENT_SD**2 * (1 - model.intent))


def _normal(rng: np.random.Generator, size: int | tuple[int, ...]) -> Floats:
    return rng.standard_normal(size, dtype=np.float32)


def _view(truth: Floats, error: Floats, skill: float) -> Floats:
    """The best guess at `truth` from a measurement that explains `skill` of its variance."""
    return skill * truth + (skill * (1 - skill)) ** 0.5 * error


def _chance(logit: Floats, unseen_variance: float = 0.0) -> Floats:
    """The logistic function, averaged over what is unseen (the probit approximation)."""
    return 1 / (1 + np.exp(-logit / (1 + 0.346 * unseen_variance) ** 0.5))


def _named(codes: NDArray[np.int8], names: tuple[str, ...]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(codes, pa.array(names))
