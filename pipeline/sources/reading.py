"""One read of a source: a day's partitions or query, or everything if days cannot be told apart unread."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING

from ..digests import digest
from .feeds import Days, FileFeed

if TYPE_CHECKING:
    from ...models.figures import DayFigures
    from ..batches import Part
    from .source import Source

Wanted = Callable[[date], bool]
Progress = Callable[[str, float], None]

_DIGEST_LENGTH = 24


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
        """The day's own first. A neighbour joins once it is completely written."""
        if self.day is None or self.source.reach is None:
            return None
        others = [self.day - timedelta(offset) for offset in sorted(self.source.reach.possible) if offset]
        return [self.day, *(day for day in others if self._marked([day]))]

    @property
    def inputs(self) -> list[str]:
        labels = [
            name for log in self.source.label_logs for name in log.feed.inputs(log.partitions(self.day))
        ]
        return self.source.feed.inputs(self.partitions) + labels

    @property
    def ready(self) -> bool:
        return self._marked(None if self.day is None else [self.day])

    def fingerprint(self) -> str | None:
        """Changes when the files or settings do. It ends with the earliest date that each log still holds."""
        source = self.source
        feeds = [
            (source.feed, self.partitions),
            *((log.feed, log.partitions(self.day)) for log in source.label_logs),
        ]
        if self._listed_before:  # the first call follows the listing that made this reading
            for feed, days in feeds:
                feed.look_again(days)
        self._listed_before = True
        stamps = [feed.stamp(days) for feed, days in feeds]
        if None in stamps:
            return None
        earliest = [
            min(filter(feed.by_day.get, days or ()), default=None)
            for feed, days in feeds
            if isinstance(feed, FileFeed)
        ]
        dates = [f"{day.toordinal():x}" if day else "" for day in earliest[:5]]
        return ":".join([digest(source.settings, stamps)[:_DIGEST_LENGTH], *dates])

    def has_expired_since(self, fingerprint: str | None) -> bool:
        """Whether a partition or label file behind that fingerprint has since aged out of its log."""
        feeds = [self.source.feed, *(log.feed for log in self.source.label_logs)]
        return any(
            used
            and isinstance(feed, FileFeed)
            and feed.dated
            and int(used, 16) < min(feed.held_days, default=date.max).toordinal()
            for feed, used in zip(feeds, (fingerprint or "").split(":")[1:], strict=False)
        )

    def summarise(self, wanted: Wanted, progress: Progress | None = None) -> Iterator[DayFigures]:
        if not self.row_level:
            return self.figures(wanted)
        from .logs import LogRead

        return LogRead(self, wanted).summarise(progress)

    def parts(self, wanted: Wanted) -> list[Part]:
        from .logs import LogRead

        return LogRead(self, wanted).parts()

    def figures(self, wanted: Wanted) -> Iterator[DayFigures]:
        from .reports import report_figures

        return report_figures(self, wanted)

    def _marked(self, days: Days) -> bool:
        feed, marker = self.source.feed, self.source.source.marker
        if not marker or not isinstance(feed, FileFeed):
            return True
        one_per_folder = {file.path.rpartition("/")[0]: file for file in feed.files(days)}
        return all(feed.paths.marked(file, marker) for file in one_per_folder.values())
