"""What a day was read from, kept with the day so that a later run can tell expiry from a correction."""

from __future__ import annotations

import json
from typing import NamedTuple


class FilesRead(NamedTuple):
    """Of one log."""

    earliest: int | None  # the ordinal of the first partition used
    number: int
    newest: int  # time of change

    def only_shrank_from(self, before: FilesRead) -> bool:
        return self.number < before.number and self.newest <= before.newest


class Fingerprint(NamedTuple):
    digest: str  # of files and settings
    clock: str  # of the settings that decide a row's day and hour
    logs: list[FilesRead]  # the source's own, then its label logs

    def __str__(self) -> str:
        return json.dumps(self)

    @classmethod
    def parse(cls, stored: str | None) -> Fingerprint | None:
        """None for a query's day, which stores its settings at most."""
        if not stored or not stored.startswith("["):
            return None
        digest, clock, logs = json.loads(stored)
        return cls(digest, clock, [FilesRead(*log) for log in logs])


def clock_changed(first: str | None, second: str | None) -> bool:
    return len({found.clock for stored in (first, second) if (found := Fingerprint.parse(stored))}) > 1
