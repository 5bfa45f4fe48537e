"""Whether some rows of a group are the sum of its other rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

_ROUNDING = 0.001  # the share by which a platform's total can differ from the sum of its rows
_MOST_DECIMALS = 4  # as in SQL's type for money; further digits may be floating point's own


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


def is_round(counts: np.ndarray | pd.Series) -> np.ndarray:
    """Such counts may be planned or made up, so it proves nothing if they agree with others."""
    return np.asarray(counts % 10 == 0)


def in_last_digits(amounts: np.ndarray) -> np.ndarray:
    """Each row of the array in units of its last digit, such as cents. Rounding moved each by at most ½."""
    finest = np.round(amounts * 10.0**_MOST_DECIMALS)
    for each in finest:
        for _ in range(_MOST_DECIMALS):
            if (np.nan_to_num(each) % 10).any():
                break
            each /= 10
    return finest


@dataclass(frozen=True)
class Sums:
    """The rows of a group that have one value are a cell. Each row gets the answer for its cell."""

    groups: np.ndarray
    values: np.ndarray
    counts: np.ndarray  # one array for each kind of count, impressions first; NaN is a blank
    wanted: np.ndarray  # not excluded
    is_open: np.ndarray  # the value is blank or says "all"
    are_rounded: bool = False  # the counts are amounts, as `in_last_digits` gives them

    @cached_property
    def cells(self) -> np.ndarray:
        return combined(self.groups, self.values)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.bincount(self.cells)[self.cells]

    @cached_property
    def own(self) -> np.ndarray:
        return sum_by(self.cells, np.nan_to_num(self.counts))

    @cached_property
    def excess(self) -> np.ndarray:
        """Over the rest of the group. Open rows may give the sum once for each of several breakdowns."""
        rest = sum_by(self.groups, np.nan_to_num(self.counts)) - self.own
        times = (self.own[0] / np.maximum(rest[0], 1)).clip(1, self.rows).round()
        excess = self.own - np.where(self.is_open, times, 1) * rest
        if not self.are_rounded:
            return excess
        rows = np.bincount(self.groups)[self.groups]
        # A total of one part is rounded as that part is.
        return np.where((rows > 2) & (np.abs(excess) <= rows / 2), 0, excess)

    @cached_property
    def near(self) -> np.ndarray:
        return np.abs(self.excess) <= _ROUNDING * np.abs(self.own)

    @cached_property
    def exact(self) -> np.ndarray:
        return (self.excess == 0).all(axis=0)

    @cached_property
    def parts(self) -> np.ndarray:
        """How many other rows of the group have traffic."""
        has_traffic = np.nansum(np.abs(self.counts), axis=0) > 0
        return sum_by(self.groups, has_traffic) - sum_by(self.cells, has_traffic)

    @cached_property
    def has_parts(self) -> np.ndarray:
        """A total whose parts are all excluded is wanted in their place."""
        others_wanted = sum_by(self.groups, self.wanted) > sum_by(self.cells, self.wanted)
        return self.own.any(axis=0) & (self.parts > 0) & others_wanted

    @cached_property
    def fits(self) -> np.ndarray:
        """One count is the sum, and any other is too, or has blanks that could make it so."""
        blank = np.isnan(self.counts)
        possible = self.near | (sum_by(self.cells, blank) > 0)
        possible |= (sum_by(self.groups, blank) > 0) & (self.excess > 0)
        return self.has_parts & possible.all(axis=0) & (self.near & (self.own != 0)).any(axis=0)

    @cached_property
    def has_equal_parts(self) -> np.ndarray:
        """As beside the larger arm of a 50/25/25 split. Only for cells that hold half of their group."""
        is_part = self.own[0] * 2 < sum_by(self.groups, np.nan_to_num(self.counts[0])) * (1 - _ROUNDING)
        sizes = pd.Series(self.own[0]).where(is_part & (self.own[0] > 0)).groupby(self.groups)
        return (sizes.transform("max") - sizes.transform("min") <= 1).to_numpy()

    def groups_of_value(self, where: np.ndarray) -> np.ndarray:
        """In how many groups each row's value meets a condition."""
        return sum_by(self.values, where / self.rows).round()

    def usual_for_value(self, where: np.ndarray) -> np.ndarray:
        """Whether each row's value meets a condition in most of the groups where it could."""
        return self.groups_of_value(where) * 2 > self.groups_of_value(self.has_parts)

    def with_proven_zeros(self, totals: np.ndarray) -> np.ndarray:
        """The counts, with 0 for each blank that a total leaves nothing for."""
        proven = sum_by(self.groups, totals & (self.excess == 0) & ~np.isnan(self.counts)) > 0
        return np.where(proven, np.nan_to_num(self.counts), self.counts)
