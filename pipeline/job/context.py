"""What one run was asked to do, and how it went."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from ..common.errors import AucwatchError
from ..common.phrase import Phrase
from ..common.progress import Progress
from ..config import Config
from ..text import sentence


class Stopped(BaseException):
    """The run was asked to stop. Like KeyboardInterrupt, it is not a failure to be recorded."""


@dataclass(frozen=True)
class Job:
    config: Config
    now: datetime  # wall-clock time in the config's zone
    first: date | None
    last: date | None
    force: bool
    progress: Progress
    accept: str | None  # the source whose days may shrink
    follows_another: bool  # it waited for a run that has only just read the same sources

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def last_day(self) -> date:
        """The day in progress has to be asked for."""
        return self.last or self.today - timedelta(1)

    @property
    def is_dated(self) -> bool:
        return self.first is not None or self.last is not None

    def covers(self, day: date) -> bool:
        return (self.first or date.min) <= day <= self.last_day


@dataclass
class SourceOutcome:
    """In `failed` and `waiting`, the key None stands for days that could not be told."""

    stored: dict[date, int] = field(default_factory=dict)  # day -> rows
    failed: dict[date | None, str] = field(default_factory=dict)
    waiting: dict[date | None, Phrase] = field(default_factory=dict)  # still being written
    held: set[date] = field(default_factory=set)  # the job's days that the source has rows for


@dataclass(frozen=True)
class RunResult:
    stored: dict[str, list[date]]  # by source, the days whose results were written
    failures: list[str]
    awaited: bool  # some data is late, and its deadline has not passed
    missing: bool  # some data is past its deadline
    undelivered: list[str]  # a line for each channel that failed
    firing: int  # alerts that nobody has acknowledged or silenced


def days_phrase(days: Collection[date]) -> Phrase:
    return Phrase("runs.days", first=str(min(days)), last=str(max(days)), count=len(days))


def describe_days(days: Collection[date]) -> str:
    return sentence(days_phrase(days)) if days else ""


def describe_failure(error: Exception) -> str:
    if isinstance(error, AucwatchError | OSError):
        return str(error)
    logging.getLogger("aucwatch").debug("unexpected failure", exc_info=error)
    # Its text is left out, as libraries quote the values that they fail on.
    return f"an unexpected {type(error).__name__} (`aucwatch --verbose run` shows where)"
