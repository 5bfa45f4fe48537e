"""The amounts of a label log's events, with each order counted once.

A row repeats an earlier one if it has the same key and amounts, and the same order id or, lacking one, the
same time. With both id and time alike it is a copy. Otherwise it may be a second unit or an instalment.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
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
    """It works a piece at a time, since a log of watch times may be as long as that of the impressions."""

    def __init__(
        self, pieces: Sequence[Events], outcomes: Collection[str], index: EventIndex, *, count_repeats: bool
    ) -> None:
        repeated = np.empty(0, np.uint64) if count_repeats else _repeated_identities(pieces)
        self.running = {outcome: np.zeros(len(index)) for outcome in outcomes}
        self._sizes = {
            outcome: np.zeros(len(index), np.float32) for outcome in outcomes
        }  # without their signs
        self._lacking: dict[str, list[np.ndarray]] = {outcome: [] for outcome in outcomes}
        self._doubtful: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {outcome: [] for outcome in outcomes}
        for piece, (is_repeat, is_doubtful) in zip(pieces, _repeats(pieces, repeated), strict=True):
            # Events with the same key and second all go to the first one's place, as no window parts them.
            seconds = piece.seconds.astype(np.int64)
            places, _ = index.find(piece.keys, seconds, seconds)
            for outcome in outcomes:
                if (amounts := piece.amounts.get(outcome)) is None:
                    self._lacking[outcome].append(places)
                    continue
                counted = np.where(is_repeat, 0, amounts)
                np.add.at(self.running[outcome], places, counted)
                np.add.at(self._sizes[outcome], places, np.abs(counted).astype(np.float32))
                self._doubtful[outcome].append((places[is_doubtful], np.abs(amounts[is_doubtful])))
        for amounts in self.running.values():
            index.accumulate(amounts)

    def doubts(self, outcome: str, is_taken: np.ndarray) -> Doubts:
        """`is_taken` is by place in the index."""
        repeated = sum(float(sizes[is_taken[places]].sum()) for places, sizes in self._doubtful[outcome])
        share = repeated and repeated / (repeated + float(self._sizes[outcome][is_taken].sum()))
        return Doubts(sum(int(is_taken[places].sum()) for places in self._lacking[outcome]), share)


def _order_ids(piece: Events) -> np.ndarray:
    return np.zeros_like(piece.keys) if piece.order_ids is None else piece.order_ids


def _identities(piece: Events) -> np.ndarray:
    """Alike for a row and its repeats."""
    identities, ids = piece.keys, _order_ids(piece)
    for part in (np.where(ids, ids, piece.seconds), *piece.amounts.values()):
        identities = (identities ^ part.view(np.uint64)) * ODD
        identities ^= identities >> np.uint64(29)
    return identities


def _joined(arrays: Iterable[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *arrays])


def _repeated_identities(pieces: Sequence[Events]) -> np.ndarray:
    identities = _joined(map(_identities, pieces), np.uint64)
    identities.sort()
    return np.unique(identities[1:][identities[1:] == identities[:-1]])


def _repeats(pieces: Sequence[Events], repeated: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each piece: which events repeat an earlier one, and which of those may not be copies."""
    masks = [_is_among(_identities(piece), repeated) for piece in pieces]
    alike = [piece.where(mask) for piece, mask in zip(pieces, masks, strict=True)]
    identities, ids = _joined(map(_identities, alike), np.uint64), _joined(map(_order_ids, alike), np.uint64)
    seconds = _joined((piece.seconds for piece in alike), np.uint32)
    order = np.lexsort((seconds, identities))
    earlier, later = order[:-1], order[1:]
    is_repeat, is_copy = np.zeros((2, len(order)), bool)
    is_repeat[later] = identities[later] == identities[earlier]
    is_copy[later] = (seconds[later] == seconds[earlier]) & (ids[later] != 0)
    start = 0
    for mask, piece in zip(masks, alike, strict=True):
        own, start = slice(start, start + len(piece.keys)), start + len(piece.keys)
        repeats, doubtful = np.zeros((2, len(mask)), bool)
        repeats[mask], doubtful[mask] = is_repeat[own], is_repeat[own] & ~is_copy[own]
        yield repeats, doubtful


def _is_among(values: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    if not len(ascending):
        return np.zeros(len(values), bool)
    return ascending.take(np.searchsorted(ascending, values), mode="clip") == values
