"""A simulated ranking world: users make requests, a model orders the candidates, and users click and buy.

It knows nothing of the demo's story or files. To learn what a model is really worth, serve it the same
requests as its baseline, and compare `click_chance` and `expected_revenue`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]

USERS, ITEMS, TASTES = 40_000, 2_000, 32
CANDIDATES, POSITIONS = 16, 4  # of one request
REQUESTS_PER_VISITOR = 2  # on average; with only one, GAUC would be request AUC
HABIT_SHARE = 0.1  # of the variance in mood, that a user keeps from day to day
OWN_ERROR = 0.28  # of a model's error about an item, as an sd; the rest comes of features that all share
POSITION_LOGITS = 0.25 * ((POSITIONS - 1) / 2 - np.arange(POSITIONS, dtype=np.float32))
# An order's value is log-normal. Half of its spread is the user's own, so big spenders return.
MEDIAN_ORDER, SPENDER_SD, ORDER_SD = 30.0, 0.7, 0.7
LURE_ON_ORDER = -0.2  # log value per standard deviation: lures are cheap goods


class Causes(NamedTuple):
    """Why users click and buy. Each is standard normal, with a row per request."""

    mood: Floats  # how ready the user is to click today: the same in all their requests
    context: Floats  # how ready they are at this moment: the same for all of a request's items
    relevance: Floats  # how well each item suits their taste
    lure: Floats  # how much more each item's cover promises than the item gives
    intent: Floats  # how ready they are to buy at this moment

    def of_requests(self, chosen: Indices) -> Self:
        return self._make(each.take(chosen, 0) for each in self)

    def of_items(self, chosen: Indices) -> Self:
        relevance, lure = (np.take_along_axis(each, chosen, 1) for each in (self.relevance, self.lure))
        return self._replace(relevance=relevance, lure=lure)


class PerCause(NamedTuple):
    """A number for each of `Causes`."""

    mood: float = 0.0
    context: float = 0.0
    relevance: float = 0.0
    lure: float = 0.0
    intent: float = 0.0


# Log-odds per standard deviation. A lure wins clicks and loses purchases.
CLICK_EFFECTS = PerCause(mood=0.8, context=0.8, relevance=1.0, lure=0.6)
PURCHASE_EFFECTS = PerCause(relevance=0.3, lure=-1.4, intent=3.2)


class BaseRates(NamedTuple):
    """Log-odds where every cause is 0."""

    click: float
    purchase: float


@dataclass(frozen=True)
class Requests:
    users: Indices
    truth: Causes
    errors: Causes  # in the features from which models guess the truth

    def subset(self, chosen: Indices) -> "Requests":
        return Requests(self.users[chosen], self.truth.of_requests(chosen), self.errors.of_requests(chosen))

    def seen_with(self, skills: PerCause) -> Causes:
        """A model's best guesses. Each skill is the share of that cause's variance that it sees."""
        return Causes._make(
            skill * truth + (skill * (1 - skill)) ** 0.5 * error
            for skill, truth, error in zip(skills, self.truth, self.errors, strict=True)
        )

    def with_own_errors(self, rng: np.random.Generator) -> Self:
        """The same requests for another model, which errs a little differently about each item."""
        shared = self.errors.relevance
        own = (1 - OWN_ERROR**2) ** 0.5 * shared + OWN_ERROR * _normal(rng, shared.shape)
        return replace(self, errors=self.errors._replace(relevance=own))


class Responses(NamedTuple):
    """What users did, with a row per request and a column per position."""

    click: Flags
    revenue: Floats  # 0 without a purchase


class World:
    """The lasting traits of users and items."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.habit = _normal(rng, USERS)
        self.taste = rng.integers(TASTES, size=USERS, dtype=np.int32)
        self.usual_order = MEDIAN_ORDER * np.exp(SPENDER_SD * _normal(rng, USERS))
        self.relevance = _normal(rng, TASTES * ITEMS)  # of each item to each taste
        self.lure = _normal(rng, ITEMS)

    def requests(self, rng: np.random.Generator, count: int, candidates: int = CANDIDATES) -> Requests:
        """Those of one day. Some of its visitors browse far more than others."""
        visitors = rng.choice(USERS, count // REQUESTS_PER_VISITOR, replace=False)
        visits = np.sort(rng.random(count) ** 1.3 * len(visitors)).astype(np.intp)
        users = visitors[visits]
        passing_mood, mood_error = _normal(rng, (2, len(visitors), 1))[:, visits]
        mood = HABIT_SHARE**0.5 * self.habit[users, None] + (1 - HABIT_SHARE) ** 0.5 * passing_mood
        items = rng.integers(ITEMS, size=(count, candidates), dtype=np.int32)
        context, context_error, intent, intent_error = _normal(rng, (4, count, 1))
        relevance = self.relevance.take(self.taste[users, None] * ITEMS + items)
        relevance_error, lure_error = _normal(rng, (2, count, candidates))
        truth = Causes(mood, context, relevance, self.lure.take(items), intent)
        return Requests(
            users, truth, Causes(mood_error, context_error, relevance_error, lure_error, intent_error)
        )

    def respond(self, rng: np.random.Generator, rates: BaseRates, users: Indices, shown: Causes) -> Responses:
        shape = shown.relevance.shape
        click = rng.random(shape, np.float32) < click_chance(rates, shown)
        buys = click & (rng.random(shape, np.float32) < purchase_chance(rates, shown))
        revenue = np.zeros(shape)
        median = self._median_order(users, shown)[buys]
        revenue[buys] = np.round(median * rng.lognormal(0, ORDER_SD, len(median)), 2)
        return Responses(click, revenue)

    def expected_revenue(self, rates: BaseRates, users: Indices, shown: Causes) -> Floats:
        mean_order = self._median_order(users, shown) * np.exp(ORDER_SD**2 / 2)
        return click_chance(rates, shown) * purchase_chance(rates, shown) * mean_order

    def _median_order(self, users: Indices, shown: Causes) -> Floats:
        return self.usual_order[users, None] * np.exp(LURE_ON_ORDER * shown.lure)


def rank(seen: Causes) -> Indices:
    """The candidates to show, by falling click score. What is the same for all of them reorders nothing."""
    scores = CLICK_EFFECTS.relevance * seen.relevance + CLICK_EFFECTS.lure * seen.lure
    return np.argsort(-scores)[:, :POSITIONS]


def click_chance(rates: BaseRates, shown: Causes) -> Floats:
    return _chance(rates.click + _logit(CLICK_EFFECTS, shown) + POSITION_LOGITS)


def purchase_chance(rates: BaseRates, shown: Causes) -> Floats:
    """Given a click."""
    return _chance(rates.purchase + _logit(PURCHASE_EFFECTS, shown))


def click_score(rates: BaseRates, seen: Causes, skills: PerCause) -> Floats:
    """It is made before the item has a position."""
    return _prediction(rates.click, CLICK_EFFECTS, seen, skills)


def purchase_score(rates: BaseRates, seen: Causes, skills: PerCause) -> Floats:
    """The purchase model has no features of the cover, so it is blind to the lure."""
    blind = seen._replace(lure=np.zeros_like(seen.lure))
    return _prediction(rates.purchase, PURCHASE_EFFECTS, blind, skills._replace(lure=0.0))


def _prediction(base: float, effects: PerCause, seen: Causes, skills: PerCause) -> Floats:
    """The chance, averaged over what the model does not see (the probit approximation)."""
    unseen = sum(effect**2 * (1 - skill) for effect, skill in zip(effects, skills, strict=True))
    return _chance((base + _logit(effects, seen)) / (1 + 0.346 * unseen) ** 0.5)


def _logit(effects: PerCause, causes: Causes) -> Floats:
    terms = (effect * cause for effect, cause in zip(effects, causes, strict=True) if effect)
    return sum(terms, np.zeros(1, np.float32))


def _chance(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-logit))


def _normal(rng: np.random.Generator, size: int | tuple[int, ...]) -> Floats:
    return rng.standard_normal(size, dtype=np.float32)
