"""The amounts of a label log's events, with each order counted once.

A row repeats an earlier one if it has the same key and amounts, and the same order id or, lacking one, the
same time. With both id and time alike it is a copy. Otherwise it may be a second unit or an instalment.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from .event_index import EventIndex
from .events import Events
from .keys import ODD


class Doubts(NamedTuple):
    """About the amounts of one outcome that one day's impressions took."""

    lacking: int  # events from files without the column
    repeated_share: float  # of the amounts, in rows that may or may not be copies


class EventAmounts:
    def __init__(
        self, pieces: Sequence[Events], outcomes: Collection[str], index: EventIndex, *, count_repeats: bool
    ) -> None:
        keys = _joined([piece.keys for piece in pieces], np.uint64)
        seconds = _joined([piece.seconds for piece in pieces], np.int64)
        amounts = {
            outcome: _joined([each.amounts.get(outcome, np.zeros(len(each.keys))) for each in pieces], float)
            for outcome in outcomes
        }
        # Events with the same key and second are all put at the first one's place, as no window parts them.
        places, _ = index.find(keys, seconds, seconds)
        is_repeat = is_doubtful = np.zeros(len(keys), bool)
        if not count_repeats:
            is_repeat, is_doubtful = _repeats(keys, seconds, _order_ids(pieces), amounts.values())
        self._lacking = {outcome: places[_lacks_column(pieces, outcome)] for outcome in outcomes}
        self._doubtful_places = places[is_doubtful]
        self._doubtful = {outcome: np.abs(each[is_doubtful]) for outcome, each in amounts.items()}
        self._by_place = {
            outcome: np.bincount(places, np.where(is_repeat, 0, each), len(keys)).astype(float, copy=False)
            for outcome, each in amounts.items()
        }
        self.running = {outcome: index.running_sums(each) for outcome, each in self._by_place.items()}

    def doubts(self, outcome: str, is_taken: np.ndarray) -> Doubts:
        """`is_taken` is by place in the index."""
        repeated = self._doubtful[outcome][is_taken[self._doubtful_places]].sum()
        share = repeated and repeated / (repeated + np.abs(self._by_place[outcome][is_taken]).sum())
        return Doubts(int(is_taken[self._lacking[outcome]].sum()), float(share))


def _joined(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *arrays], dtype=dtype)


def _order_ids(pieces: Sequence[Events]) -> np.ndarray:
    ids = [np.zeros_like(piece.keys) if piece.order_ids is None else piece.order_ids for piece in pieces]
    return _joined(ids, np.uint64)


def _lacks_column(pieces: Sequence[Events], outcome: str) -> np.ndarray:
    return _joined([np.full(len(piece.keys), outcome not in piece.amounts) for piece in pieces], bool)


def _repeats(
    keys: np.ndarray, seconds: np.ndarray, order_ids: np.ndarray, amounts: Collection[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Which events repeat an earlier one, and which of those may not be copies."""
    identities = keys
    for part in (np.where(order_ids, order_ids, seconds.view(np.uint64)), *(each + 0.0 for each in amounts)):
        identities = (identities ^ part.view(np.uint64)) * ODD
        identities ^= identities >> np.uint64(29)
    ascending = np.sort(identities)
    alike = np.flatnonzero(np.isin(identities, ascending[1:][ascending[1:] == ascending[:-1]]))
    alike = alike[np.lexsort((seconds[alike], identities[alike]))]
    earlier, later = alike[:-1], alike[1:]
    is_repeat, is_copy = np.zeros((2, len(keys)), bool)
    is_repeat[later] = identities[later] == identities[earlier]
    is_copy[later] = (seconds[later] == seconds[earlier]) & (order_ids[later] != 0)
    return is_repeat, is_repeat & ~is_copy
