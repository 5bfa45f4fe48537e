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
from .intrinsics import add_four
from .slots import Slots

WIDTH = 4  # a user has this many sums of each family, if some are 0: the processor adds four at once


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

    def after(self, count: int) -> "Users":
        return self._replace(segments=self.segments[count:], buckets=self.buckets[count:])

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
    row_bytes = WIDTH * sums.itemsize
    for slot in range(len(sums)):
        segment, address = np.int64(np.uint16(segments[slot])), np.int64(sums.ctypes.data) + slot * row_bytes
        add_four(np.int64(totals.ctypes.data) + segment * row_bytes, 1.0, address)
        if len(buckets):
            place = segment * buckets.shape[1] + user_buckets[slot]
            add_four(np.int64(buckets.ctypes.data) + place * row_bytes, 1.0, address)
        counts, has_any = np.uint64(segment), False
        for index in range(WIDTH):
            has_sum = sums[slot, index] != 0
            users[counts, index] += has_sum
            has_any |= has_sum
        users[counts, WIDTH] += has_any


@kernel(array("float64", 2), array("float64", 2), array("int16"), array("float64", 3))
def _add_products(first: np.ndarray, second: np.ndarray, segments: np.ndarray, products: np.ndarray) -> None:
    row_bytes = WIDTH * products.itemsize
    for slot in range(min(len(first), len(second))):
        target = np.int64(products.ctypes.data) + segments[slot] * WIDTH * row_bytes
        for row in range(WIDTH):
            add_four(
                target + row * row_bytes, first[slot, row], np.int64(second.ctypes.data) + slot * row_bytes
            )
