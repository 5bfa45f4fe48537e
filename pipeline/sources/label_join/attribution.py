"""One label log's events for one reading, and the account of which impressions took them."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from threading import Lock
from typing import Any

import numpy as np

from ..parsing.source_columns import amount_column
from .event_amounts import EventAmounts
from .event_index import EventIndex
from .events import Events
from .join_spec import JoinSpec
from .keys import LAST_SECOND, day_number, day_starts
from .label_column import LabelColumnCheck
from .matcher import Claims, Matcher
from .matches import UNDATED

logger = logging.getLogger("aucwatch")

_TELLING_EVENTS = 20  # fewer may all miss by chance
_MODEL_BITS = np.uint64(32)


@dataclass(frozen=True)
class DayAccount:
    matches: dict[str, Any]  # what `label_matches` stores
    problem: str | None = None  # why neither labels nor amounts can be trusted
    # The outcomes whose amounts alone cannot be, each with its problem, or None if it is merely unknown.
    unknown_outcomes: dict[str, str | None] = field(default_factory=dict)


class Attribution:
    def __init__(self, log: JoinSpec, pieces: list[Events], begins: int, outcomes: Sequence[str]) -> None:
        """`pieces` is emptied. `outcomes` are those whose column the log has."""
        self.log, self.outcomes = log, outcomes
        self._begins = 0 if log.location.is_dated else begins  # dated files tell this themselves
        is_timed = all(piece.timed for piece in pieces)
        self._undated = any(len(piece.seconds) and not piece.seconds[0] for piece in pieces)
        listings = [piece.listing for piece in pieces if piece.listing]
        self._label_column = LabelColumnCheck(log, listings) if listings else None
        columns = [(piece.keys, piece.seconds) for piece in pieces]
        with_amounts = pieces.copy() if outcomes else []
        pieces.clear()  # the index frees each piece as it takes it in
        self._index = index = EventIndex(columns)
        self._amounts = EventAmounts(
            with_amounts, outcomes, index, count_repeats=log.source.repeats == "count"
        )
        self.matcher = Matcher(
            log.event,
            not log.is_outcome,
            list(log.join.keys),
            log.join.window_days,
            log.time_parser,
            index,
            is_timed,
            self._undated,
            self._amounts.running,
            self._label_column and self._label_column.listed_keys,
            may_be_replay=not getattr(log.source, "served", True),
        )
        self._claimed_by = np.zeros(len(index), np.uint16)  # the day of an impression that took the event
        # By day number: impressions that took any event, and events as often as they were taken.
        self._credited, self._taken = Counter[int](), Counter[int]()
        # By day number: where each stretch of events that was taken ends, with its taker's model below it.
        self._taken_by_model = defaultdict[int, list[np.ndarray]](list)
        self._lock = Lock()

    def record(self, claims: Claims) -> None:
        """Any thread may call this."""
        self._index.claim(claims.starts, claims.ends, claims.days, self._claimed_by)
        credited, taken = np.bincount(claims.days), np.bincount(claims.days, claims.ends - claims.starts)
        with self._lock:
            for day in np.flatnonzero(credited).tolist():
                self._credited[day] += int(credited[day])
                self._taken[day] += int(taken[day])
                if claims.models is not None:
                    pairs = claims.ends.astype(np.uint64) << _MODEL_BITS | claims.models
                    self._taken_by_model[day].append(_distinct(pairs[claims.days == day]))
            if self._label_column:
                self._label_column.counts.update(claims.listed)

    def reaches(self, day: date) -> bool:
        """Whether the log reaches into that day's window."""
        after = day + timedelta(self.log.join.window_days + 1)
        return self._begins < day_starts(self.log.time_parser, [after])[0]

    def account(self, rows: dict[date, int]) -> dict[date, DayAccount]:
        """From each stored day's number of rows, once all claims are recorded."""
        log, shift = self.log, timedelta(self.log.source.day_offset)
        first = min(rows) - shift
        span = [first + timedelta(n) for n in range((max(rows) - min(rows)).days + log.join.window_days + 3)]
        starts = np.array([0, LAST_SECOND] if self._undated else day_starts(log.time_parser, span))
        logged, matched, claimed = self._index.counts(self._claimed_by, starts, day_number(first), len(span))
        accounts = {}
        for day in rows:
            index = (day - shift - first).days
            if self._undated:
                matches = {"logged": int(logged[0]), "matched": {UNDATED: int(matched[index, 0])}}
            else:
                by_day = {
                    str(span[later] + shift): int(matched[index, later])
                    for later in np.flatnonzero(matched[index])
                }
                matches = {"logged": int(logged[index]), "matched": by_day}
            events = int(claimed[index])
            problem = self._problem(day, rows[day], matches["logged"], events)
            if self.outcomes:
                matches |= {"outcomes": list(self.outcomes), "events": events}
            unknown = self._unknown_outcomes(day, events) if self.outcomes and not problem else {}
            accounts[day] = DayAccount(matches, problem, unknown)
        return accounts

    def _problem(self, day: date, rows: int, logged: int, claimed: int) -> str | None:
        log, logged_on = self.log, day - timedelta(self.log.source.day_offset)
        if self._label_column and (doubt := self._label_column.problem(logged_on)):
            return doubt
        credited = self._credited[day_number(logged_on)]
        if self._is_too_many(credited, claimed, day_number(logged_on)):
            return self._shared_key(day, f"{claimed:,} events match {credited:,} impressions")
        # With more events than impressions, the log is mostly about other traffic.
        if not credited and _TELLING_EVENTS <= logged <= rows:
            return (
                f"join.{log.event} on {day}: none of {logged:,} events matches an impression; check that both"
                f" logs write {', '.join(log.join.keys)} alike and agree on the time zone, or `exclude` other"
                " traffic's events"
            )
        return None

    def _unknown_outcomes(self, day: date, claimed: int) -> dict[str, str | None]:
        log, number = self.log, day_number(day - timedelta(self.log.source.day_offset))
        if self._is_too_many(taken := self._taken[number], claimed, number):
            problem = self._shared_key(day, f"the amounts of {claimed:,} events would count {taken:,} times")
            return dict.fromkeys(self.outcomes, problem)
        unknown: dict[str, str | None] = {}
        where, is_taken = f"join.{log.event} on {day}", self._claimed_by == number
        for outcome in self.outcomes:
            lacking, share = self._amounts.doubts(outcome, is_taken)
            repeats = f"{where}: {share:.1%} of {outcome} is in rows that repeat an earlier event"
            if lacking:
                column = amount_column(log.config, outcome)
                logger.warning("%s: some files lack the column %r, so %s is unknown", where, column, outcome)
                unknown[outcome] = None
            elif log.source.repeats is None and share > log.source.max_excluded:
                unknown[outcome] = (
                    f'{repeats}; set repeats = "drop" if they are copies, or repeats = "count" to add them up'
                )
            elif log.source.repeats is None and share:
                logger.warning("%s; they are left out as copies", repeats)
        return unknown

    def _is_too_many(self, takers: int, claimed: int, day: int) -> bool:
        """A replay may hold an impression once for each model, but live traffic cannot."""
        most = claimed * (1 + self.log.source.max_excluded)
        return takers > most and takers > most * self._models_per_event(day)

    def _models_per_event(self, day: int) -> float:
        if not self._taken_by_model[day]:
            return 1
        pairs = _distinct(np.concatenate(self._taken_by_model[day]))
        return len(pairs) / len(_distinct(pairs >> _MODEL_BITS))

    def _shared_key(self, day: date, sign: str) -> str:
        return (
            f"join.{self.log.event} on {day}: {sign}, so {', '.join(self.log.join.keys)} does not name one"
            " impression; add the item to `on`"
        )


def _distinct(keys: np.ndarray) -> np.ndarray:
    """`np.unique` hashes, which takes many times as long as this sort."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])]
