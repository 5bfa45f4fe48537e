"""Whether some rows of a group are the sum of its other rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

_ROUNDING = 0.001  # a platform's total can be this far from the sum of its rows


def combined(first: np.ndarray, *more: np.ndarray) -> np.ndarray:
    """A number for each combination of codes."""
    for codes in more:
        first = pd.factorize(first * (codes.max() + 1) + codes)[0]
    return first


def sum_by(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row, the sum over the rows that have its code. `weights` may be several arrays, stacked."""
    if weights.ndim > 1:
        return np.array([sum_by(codes, each) for each in weights])
    return np.bincount(codes, weights)[codes]


@dataclass(frozen=True)
class Sums:
    """The rows of a group that have one value are a cell. Each row gets the answer for its cell."""

    groups: np.ndarray
    values: np.ndarray
    counts: np.ndarray  # one array for each kind of count; NaN is a blank
    wanted: np.ndarray  # not excluded
    is_open: np.ndarray  # the value is blank or says "all"
    of_names: bool  # the values are models or lines, whose traffic may be split evenly

    @cached_property
    def cells(self) -> np.ndarray:
        return combined(self.groups, self.values)

    @cached_property
    def once(self) -> np.ndarray:
        """Weights under which each cell counts once."""
        return 1 / np.bincount(self.cells)[self.cells]

    @cached_property
    def own(self) -> np.ndarray:
        return sum_by(self.cells, np.nan_to_num(self.counts))

    @cached_property
    def excess(self) -> np.ndarray:
        """Over the rest of the group. Open rows may give the sum once for each of several breakdowns."""
        rest = sum_by(self.groups, np.nan_to_num(self.counts)) - self.own
        times = (self.own[0] / np.maximum(rest[0], 1)).clip(1, 1 / self.once).round()
        return self.own - np.where(self.is_open, times, 1) * rest

    def any_near(self) -> bool:
        """A quick test, which most groupings of most reports fail."""
        return bool(((np.abs(self.excess) <= _ROUNDING * self.own * self.is_open) & (self.own > 0)).any())

    @cached_property
    def parts(self) -> np.ndarray:
        """How many other cells of the group have traffic."""
        return sum_by(self.groups, self.once * self.own.any(axis=0)).round() - 1

    @cached_property
    def has_parts(self) -> np.ndarray:
        """A total whose parts are all excluded is wanted in their place."""
        others_wanted = sum_by(self.groups, self.wanted) > sum_by(self.cells, self.wanted)
        return self.own.any(axis=0) & (self.parts > 0) & others_wanted

    @cached_property
    def equal(self) -> np.ndarray:
        may_be_rounded = self.is_open & ((self.parts > 1) | (not self.of_names))
        return np.abs(self.excess) <= _ROUNDING * self.own * may_be_rounded

    @cached_property
    def fits(self) -> np.ndarray:
        """One count is the sum, and any other is too, or has blanks that could make it so."""
        blank = np.isnan(self.counts)
        possible = self.equal | (sum_by(self.cells, blank) > 0)
        possible |= (sum_by(self.groups, blank) > 0) & (self.excess > 0)
        return self.has_parts & possible.all(axis=0) & (self.equal & (self.own > 0)).any(axis=0)

    @cached_property
    def odds(self) -> np.ndarray:
        """Against the fit being chance, as a power of ten: about one for each digit that agrees."""
        return np.log10(1 + self.own * self.equal).sum(axis=0)

    @cached_property
    def uneven(self) -> np.ndarray:
        return self.own[0] % 10 != 0

    @cached_property
    def rates_differ(self) -> np.ndarray:
        """Both counts agree, and not merely because every row has the same rate."""
        whole = sum_by(self.groups, np.nan_to_num(self.counts))
        off = np.abs(self.own[-1] * whole[0] - self.own[0] * whole[-1])
        return (sum_by(self.groups, off) > 0) & self.equal.all(axis=0)

    def groups_of_value(self, where: np.ndarray) -> np.ndarray:
        """In how many groups each row's value meets a condition."""
        return sum_by(self.values, self.once * where).round()

    def with_proven_zeros(self, totals: np.ndarray) -> np.ndarray:
        """The counts, with 0 for each blank that a total leaves nothing for."""
        proven = sum_by(self.groups, totals & (self.excess == 0) & ~np.isnan(self.counts)) > 0
        return np.where(proven, np.nan_to_num(self.counts), self.counts)
