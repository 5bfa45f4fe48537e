"""One read of a source: a day's partitions or query, or everything if days cannot be told apart unread."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING

from ..digests import digest
from .feeds import Days, Feed, FileFeed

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
            written = [day for day in feed.held_days if not feed.awaited_marker([day])]
            return written if feed.dated and len(written) < len(feed.held_days) else None
        others = [self.day - timedelta(offset) for offset in sorted(reach.possible) if offset]
        return [self.day, *(day for day in others if not feed.awaited_marker([day]))]

    @property
    def inputs(self) -> list[str]:
        return [name for feed, days in self._feeds() for name in feed.inputs(days)]

    @property
    def awaited_marker(self) -> str | None:
        """Days that are read together go ahead once any of them is completely written."""
        if self.day:
            return self.source.feed.awaited_marker([self.day])
        return None if self.partitions else self.source.feed.awaited_marker(None)

    @property
    def unwritten_days(self) -> dict[date, str]:
        """The days that are left out of those read together, and the marker that each lacks."""
        feed, shift = self.source.feed, timedelta(self.source.source.day_offset)
        days = [] if self.day else feed.held_days
        return {day + shift: marker for day in days if (marker := feed.awaited_marker([day]))}

    @property
    def ready(self) -> bool:
        return self.awaited_marker is None

    @property
    def has_query(self) -> bool:
        """Whether its rows or labels may change while the fingerprint does not."""
        feeds = [self.source.feed, *(log.feed for log in self.source.label_logs)]
        return not all(isinstance(feed, FileFeed) for feed in feeds)

    @property
    def events_without_files(self) -> set[str]:
        return {log.event for log in self.source.label_logs if not log.covers(self.day)}

    def fingerprint(self) -> str:
        """Changes when the files or settings do."""
        feeds = self._feeds()
        if self._listed_before:  # the first call follows the listing that made this reading
            for feed, days in feeds:
                feed.look_again(days)
        self._listed_before = True
        start = None if self.day else self.source.source.start  # an earlier one uncovers more days
        # A marker that comes later makes the day whole.
        markers = [feed.lacks_marker([day]) for feed, days in feeds for day in days or feed.held_days]
        markers += [feed.lacks_marker(None) for feed, _ in feeds if not feed.dated]
        return digest(self.source.settings, [feed.stamp(days) for feed, days in feeds], markers, start)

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
