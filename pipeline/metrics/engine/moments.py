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

WIDTH = 4  # a user has this many sums of each family, if some are 0: loops of a fixed length are far faster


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

    def moments(self, sums: np.ndarray) -> Moments:
        """`sums` has a row for each of the first slots."""
        segments = self.segment_count
        found = Moments(
            np.zeros((segments, WIDTH)),
            np.zeros((segments, WIDTH + 1), np.int64),
            np.zeros((segments, WIDTH, WIDTH)),
            np.zeros((0 if self.slicing else segments, BUCKETS, WIDTH)),
        )
        _add_users(sums, self.segments, self.buckets, found.totals, found.users, found.buckets)
        _add_products(sums, sums, self.segments, found.products)
        return found

    def of_models(self, key: Hashable, family: Family, sums: Mapping[str, np.ndarray]) -> Iterator[Subtotal]:
        """Each score column's `Moments`, and for each pair the products of their sums."""
        for name, own in sums.items():
            yield Subtotal((key, self.slicing, family, name), self.moments(own))
        for first, second in combinations(sums, 2):
            products = np.zeros((self.segment_count, WIDTH, WIDTH))
            _add_products(sums[first], sums[second], self.segments, products)
            yield Subtotal((key, self.slicing, family, first, second), products)


@kernel(
    *(array("float64", 2), array("int16"), column("uint8")),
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
    for slot in range(np.uint64(len(sums))):
        # As a tuple, the sums stay in registers.
        values = (sums[slot, 0], sums[slot, 1], sums[slot, 2], sums[slot, 3])
        segment, has_any = np.uint16(segments[slot]), False
        for index in range(WIDTH):
            totals[segment, index] += values[index]
            users[segment, index] += values[index] != 0
            has_any |= values[index] != 0
        users[segment, WIDTH] += has_any
        if len(buckets):
            for index in range(WIDTH):
                buckets[segment, user_buckets[slot], index] += values[index]


@kernel(array("float64", 2), array("float64", 2), array("int16"), array("float64", 3))
def _add_products(first: np.ndarray, second: np.ndarray, segments: np.ndarray, products: np.ndarray) -> None:
    flat = products.reshape(-1)
    for slot in range(np.uint64(min(len(first), len(second)))):
        mine = (first[slot, 0], first[slot, 1], first[slot, 2], first[slot, 3])
        theirs = (second[slot, 0], second[slot, 1], second[slot, 2], second[slot, 3])
        start = np.uint64(segments[slot]) * np.uint64(WIDTH * WIDTH)
        for row in range(WIDTH):
            for index in range(WIDTH):
                flat[start + np.uint64(row * WIDTH + index)] += mine[row] * theirs[index]
