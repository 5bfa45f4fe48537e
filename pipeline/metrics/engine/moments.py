"""Add up users' sums, and the products of those sums, from which every error follows."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...common.buckets import BUCKETS
from ...common.jit import array, column, kernel
from ...common.sums import Family
from ...common.user_keys import BUCKET_SHIFT
from .blocks import Subtotal
from .slots import Slots


@dataclass(frozen=True)
class Moments:
    """Of one family. The first axis of each is the segment."""

    totals: np.ndarray
    users: np.ndarray  # how many have each sum, and last, how many have any
    products: np.ndarray  # of each two of a user's sums
    buckets: np.ndarray  # the sums by user bucket; empty for slices

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.totals + other.totals,
            self.users + other.users,
            self.products + other.products,
            self.buckets + other.buckets,
        )


class Users(NamedTuple):
    """Those of a shard in one slicing, by slot."""

    segments: np.ndarray
    buckets: np.ndarray
    slicing: int
    segment_count: int

    @classmethod
    def of(cls, slots: Slots, slicing: int, segment_count: int) -> "Users":
        return cls(
            slots.segments, (slots.keys >> np.uint64(BUCKET_SHIFT)).astype(np.uint8), slicing, segment_count
        )

    def moments(self, family: Family, sums: np.ndarray) -> Moments:
        """`sums` has a row for each of the first slots, and a column for each of the family's names."""
        segments, width = self.segment_count, len(family.sums)
        found = Moments(
            np.zeros((segments, sums.shape[1])),
            np.zeros((segments, sums.shape[1] + 1), np.int64),
            self._products(family, sums, sums),
            np.zeros((0 if self.slicing else segments, BUCKETS, width)),
        )
        _add_users(sums, self.segments, self.buckets, found.totals, found.users, found.buckets)
        return found

    def of_models(self, key: Hashable, family: Family, sums: Mapping[str, np.ndarray]) -> Iterator[Subtotal]:
        """Each score column's `Moments`, and for each pair the products of their sums."""
        for name, own in sums.items():
            yield Subtotal((key, self.slicing, family, name), self.moments(family, own))
        for first, second in combinations(sums, 2):
            products = self._products(family, sums[first], sums[second])
            yield Subtotal((key, self.slicing, family, first, second), products)

    def _products(self, family: Family, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        products = np.zeros((self.segment_count, len(family.sums), len(family.sums)))
        _add_products(first, second, self.segments, products)
        return products


@kernel(
    *(column("float64", 2), column("int16"), column("uint8")),
    *(array("float64", 2), array("int64", 2), array("float64", 3)),
)
def _add_users(
    sums: np.ndarray,
    segments: np.ndarray,
    user_buckets: np.ndarray,
    totals: np.ndarray,
    users: np.ndarray,
    buckets: np.ndarray,
) -> None:
    width = sums.shape[1]
    for slot in range(len(sums)):
        segment, has_any = np.uint16(segments[slot]), False
        for index in range(width):
            has_any |= sums[slot, index] != 0
        if not has_any:
            continue
        users[segment, width] += 1
        for index in range(width):
            totals[segment, index] += sums[slot, index]
            users[segment, index] += sums[slot, index] != 0
        if len(buckets):
            for index in range(buckets.shape[2]):
                buckets[segment, user_buckets[slot], index] += sums[slot, index]


@kernel(column("float64", 2), column("float64", 2), column("int16"), array("float64", 3))
def _add_products(first: np.ndarray, second: np.ndarray, segments: np.ndarray, products: np.ndarray) -> None:
    width = products.shape[1]
    for slot in range(min(len(first), len(second))):
        segment = np.uint16(segments[slot])
        for row in range(width):
            if first[slot, row]:
                for index in range(width):
                    products[segment, row, index] += first[slot, row] * second[slot, index]
