"""One figure of one line under watch: the gaps between its models, and the line against its own past."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..stats.arrays import Flags, Floats
from ..stats.noise.seasonality import weekday_effects
from ..stats.noise.trailing import Change, Residuals, Window
from .limits import Watch
from .readings import Readings
from .series import CLEAR, SURE, Series

ANCHORS = 3  # each model is compared with this many of the longest-serving, not with all

Pair = tuple[int, int]


class Shift(NamedTuple):
    day: int
    pair: Pair | None  # None: the whole line
    drifting: bool


class Signal:
    """Days that an incident explains are set aside, so that a lasting fault never becomes the usual level.

    In its methods, a `model` of None is the whole line.
    """

    def __init__(self, readings: Readings, watch: Watch, known_events: Flags) -> None:
        self.readings, self.watch = readings, watch
        self.present = np.isfinite(readings.values)
        self._normal = np.ones_like(self.present)
        self._restarts = np.zeros_like(self.present)
        self._line_normal = ~known_events
        self._line_restarts = np.zeros_like(known_events)
        self._mix_restarts = np.zeros_like(known_events)
        self._series: dict[Pair | int | None, Series] = {}
        self._shifts: dict[Pair | None, list[Shift]] = {}
        self._judged: dict[Pair | None, int] = dict.fromkeys([*self._pairs, None], -1)

    @cached_property
    def _pairs(self) -> dict[Pair, Flags]:
        """The days on which each pair is judged."""
        by_age = np.argsort(self.present.argmax(axis=1), kind="stable")
        anchors = self.present[by_age] & (np.cumsum(self.present[by_age], axis=0) <= ANCHORS)
        pairs = {}
        for rank in np.flatnonzero(anchors.any(axis=1)):
            met = anchors[rank] & self.present[by_age]
            for later in rank + 1 + np.flatnonzero(met[rank + 1 :].any(axis=1)):
                pairs[int(by_age[later]), int(by_age[rank])] = met[later]
        return pairs

    def next_shift(self, start: int) -> Shift | None:
        """The earliest from `start` on that has not been passed over. On one day, pairs come first."""
        if self.present.shape[1] < 2:  # a shift needs an earlier day
            return None
        found = []
        for pair, judged in self._judged.items():
            if pair not in self._shifts:
                shown = self.series(pair).shifts(start).items()
                self._shifts[pair] = [
                    Shift(day, pair, drifting)
                    for day, drifting in shown
                    if not pair or self._pairs[pair][day]
                ]
            found += [shift for shift in self._shifts[pair] if shift.day >= max(start, judged + 1)][:1]
        return min(found, key=lambda shift: (shift.day, shift.pair is None), default=None)

    def pass_over(self, shift: Shift) -> None:
        self._judged[shift.pair] = shift.day

    def series(self, of: Pair | int | None) -> Series:
        if of not in self._series:
            self._series[of] = self._gap(*of) if isinstance(of, tuple) else self._history(of)
        return self._series[of]

    def change(self, model: int | None, against: int | None, window: Window) -> Change | None:
        """A model's change against another, or with `against` None against its own history."""
        if model is None or against is None:
            return self.series(model).change(window)
        if (against, model) in self._pairs:
            opposite = self.series((against, model)).change(window)
            return opposite and -opposite
        return self.series((model, against)).change(window)

    def departures(self, model: int | None, against: int | None, window: Window, size: float) -> Residuals:
        """How much of a shift of this size is left on each day, by the best yardstick that day has."""
        best = np.full((3, self.present.shape[1]), np.nan)
        own = self.series(model).change(window)
        # History stands in for absent peers only where it is sharp enough to show the shift.
        if own and (against is None or abs(size) >= SURE * own.se):
            best = np.array(self.series(model).residuals(window))
        if model is not None and against is not None:
            others = [other for other in self.normal_models(window.last) if other not in (model, against)]
            for peer in (*others[:ANCHORS], against):
                if gap := self.series((model, peer)).residuals(window):
                    best = np.where(np.isfinite(gap.size) & ~self._followed(peer, window, size), gap, best)
        return Residuals(*best)

    def _followed(self, peer: int, window: Window, size: float) -> Flags:
        """A gap that closes because the peer went the same way is no recovery."""
        own = self.series(peer).residuals(window)
        if own is None:
            return np.zeros_like(self._line_normal)
        return own.size * np.sign(size) > np.maximum(
            CLEAR * np.sqrt(own.persistent + own.independent), abs(size) / 2
        )

    def normal_models(self, day: int) -> list[int]:
        return np.flatnonzero(self.present[:, day] & self._normal[:, day]).tolist()

    def set_aside(self, model: int | None, first: int, last: int | None) -> None:
        normal = self._line_normal if model is None else self._normal[model]
        normal[first : None if last is None else last + 1] = False
        self._forget(model)

    def accept(self, model: int | None, first: int, last: int) -> None:
        """Take the level of these days as the usual one from now on."""
        (self._line_restarts if model is None else self._restarts[model])[first] = True
        (self._line_normal if model is None else self._normal[model])[first : last + 1] = True
        self._forget(model)

    def accept_mix(self, first: int) -> None:
        """The line's level moved because its models or their shares did."""
        self._mix_restarts[first] = True
        self._forget(None)

    def _forget(self, model: int | None) -> None:
        def spared(of: Pair | int | None) -> bool:
            return isinstance(of, tuple) and model not in of

        self._series = {of: series for of, series in self._series.items() if spared(of)}
        self._shifts = {of: shifts for of, shifts in self._shifts.items() if spared(of)}
        self.__dict__.pop("_line", None)

    def _gap(self, model: int, other: int) -> Series:
        return Series(
            self.readings.values[model] - self.readings.values[other],
            self.readings.gap_variance(model, other),
            self._normal[model] & self._normal[other],
            self._restarts[model] | self._restarts[other],
            self.watch.gap,
        )

    @cached_property
    def _line(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The mean of the sound models, its variance, its weekday effects and theirs."""
        shares = np.where(self.present & self._normal, self.readings.volume, 0)
        shares = shares / shares.sum(axis=0)
        mean = (shares * np.nan_to_num(self.readings.values)).sum(axis=0)
        if self.readings.feed.basis == "shared":  # on the same rows, errors do not cancel
            variance = (shares * self.readings.variances).sum(axis=0)
        else:
            variance = (shares**2 * self.readings.variances).sum(axis=0)
        return mean, variance, *weekday_effects(np.where(self._line_normal, mean, np.nan))

    def _history(self, model: int | None) -> Series:
        values, variances, weekday, weekday_variances = self._line
        normal, restarts = self._line_normal, self._line_restarts | self._mix_restarts
        if model is not None:
            values, variances = self.readings.values[model], self.readings.variances[model]
            normal, restarts = normal & self._normal[model], self._line_restarts | self._restarts[model]
        return Series(values - weekday, variances + weekday_variances, normal, restarts, self.watch.line)
