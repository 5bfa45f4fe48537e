"""One read of a source: a day's partitions or query, or everything if days cannot be told apart unread."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING

from ..digests import digest
from .feeds import Days, Feed, FileFeed
from .fingerprints import FilesRead, Fingerprint

if TYPE_CHECKING:
    from ...models.figures import DayFigures
    from ..batches import Part
    from .source import Source

Wanted = Callable[[date], bool]
Progress = Callable[[str, float], None]


class Reading:
    def __init__(self, source: Source, day: date | None) -> None:
        """`day` is as logged, before `day_offset`."""
        self.source, self.day = source, day
        self.days = None if day is None else frozenset({day + timedelta(source.source.day_offset)})
        self._listed_before = False

    @property
    def row_level(self) -> bool:
        return self.source.row_level

    @property
    def partitions(self) -> Days:
        """The day's own first. Any other joins once it is completely written."""
        feed, reach = self.source.feed, self.source.reach
        if self.day is None or reach is None:
            by_marker = self.source.source.marker and feed.dated and isinstance(feed, FileFeed)
            return [day for day in feed.held_days if self._marked([day])] if by_marker else None
        others = [self.day - timedelta(offset) for offset in sorted(reach.possible) if offset]
        return [self.day, *(day for day in others if self._marked([day]))]

    @property
    def inputs(self) -> list[str]:
        return [name for feed, days in self._feeds() for name in feed.inputs(days)]

    @property
    def ready(self) -> bool:
        if self.day:
            return self._marked([self.day])
        return self._marked(None) if (partitions := self.partitions) is None else bool(partitions)

    def fingerprint(self) -> str | None:
        """Changes when the files or settings do."""
        feeds = self._feeds()
        if self._listed_before:  # the first call follows the listing that made this reading
            for feed, days in feeds:
                feed.look_again(days)
        self._listed_before = True
        stamps, logs = [], []
        for feed, days in feeds:
            if (stamp := feed.stamp(days)) is None:
                return None
            earliest = next((day for day in sorted(days or feed.held_days) if feed.inputs([day])), None)
            newest = max((modified for *_, modified in stamp), default=0)
            stamps.append(stamp)
            logs.append(FilesRead(earliest.toordinal() if earliest else None, len(stamp), newest))
        own = self.source.source
        start = None if self.day else own.start  # an earlier one uncovers more days
        clock = digest(own.timezone or self.source.config.timezone, own.naive_timezone, own.day_offset)
        return str(Fingerprint(digest(self.source.settings, stamps, start), clock, logs))

    def has_expired_since(self, fingerprint: str, day: date) -> bool:
        """Whether a partition or label file behind a day's fingerprint has since aged out of its log."""
        logged, before = day - timedelta(self.source.source.day_offset), Fingerprint.parse(fingerprint)
        for (feed, _), used in zip(self._feeds(), before.logs if before else (), strict=False):
            if used.earliest and feed.dated and (self.day or self.row_level):
                earliest = min(feed.held_days, default=date.max)
                if used.earliest < earliest.toordinal() and (self.day or logged <= earliest):
                    return True
        return False

    def has_lost_files(self, stored: str | None, current: str | None) -> bool:
        """Whether label files have merely gone, or files at the log's old end, where a clean-up works.

        Elsewhere in the log, a removed file is a correction.
        """
        before, now = Fingerprint.parse(stored), Fingerprint.parse(current)
        if not (before and now and self.day and self.row_level) or len(before.logs) != len(now.logs):
            return False
        own, *labels = (new.only_shrank_from(old) for new, old in zip(now.logs, before.logs, strict=True))
        held = self.source.feed.held_days if own else []
        at_old_end = bool(held) and before.logs[0].earliest == held[0].toordinal() and self.day < held[-1]
        return at_old_end or any(labels)

    def summarise(self, wanted: Wanted, progress: Progress | None = None) -> Iterator[DayFigures]:
        from .logs import LogRead
        from .names import with_sound_names

        days = LogRead(self, wanted).summarise(progress) if self.row_level else self.figures(wanted)
        return with_sound_names(days, self.source.description)

    def parts(self, wanted: Wanted) -> list[Part]:
        from .logs import LogRead

        return LogRead(self, wanted).parts()

    def figures(self, wanted: Wanted) -> Iterator[DayFigures]:
        from .reports import report_figures

        return report_figures(self, wanted)

    def _feeds(self) -> list[tuple[Feed, Days]]:
        labels = [(log.feed, log.partitions(self.day)) for log in self.source.label_logs]
        return [(self.source.feed, self.partitions), *labels]

    def _marked(self, days: Days) -> bool:
        feed, marker = self.source.feed, self.source.source.marker
        if not marker or not isinstance(feed, FileFeed):
            return True
        one_per_folder = {file.path.rpartition("/")[0]: file for file in feed.files(days)}
        return all(feed.paths.marked(file, marker) for file in one_per_folder.values())
