"""A configured source, and the readings that would bring in its days."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from ..config import Config, SourceConfig
from ..digests import digest
from ..errors import InputError
from .columns import is_log, log_needs, report_needs
from .feeds import Feed, FileFeed, open_feed
from .reading import Reading
from .settings import Settings, settings_of

if TYPE_CHECKING:
    from .formats import Request
    from .join import LabelLog
    from .reach import Reach

QUERY_LOOKBACK_DAYS = 14  # a query cannot list its days; `start` reaches further back


class Source:
    def __init__(self, config: Config, source: SourceConfig) -> None:
        self.config, self.source = config, source
        if source.engine == "spark" and not source.path:
            from .spark import SparkFeed

            self.feed: Feed = SparkFeed(config, source)
        else:
            zone = source.naive_timezone or source.timezone or config.timezone
            self.feed = open_feed(source, config.folder, zone)
        self.description = self.feed.description

    @cached_property
    def settings(self) -> Settings:
        return settings_of(self.config, self.source)

    def readings(self, first: date | None = None, last: date | None = None) -> list[Reading]:
        """Those that may hold a day from `first` to `last`."""
        source, shift = self.source, timedelta(self.source.day_offset)
        if isinstance(self.feed, FileFeed) and not self.feed.by_day:
            return []
        if (reach := self.reach) is None:
            return [Reading(self, None)]
        if isinstance(self.feed, FileFeed):
            days = sorted({day + timedelta(offset) for day in self.feed.held_days for offset in reach.seen})
        else:
            last = last or self.config.today() - timedelta(1)
            first = first or source.start or last - timedelta(QUERY_LOOKBACK_DAYS - 1)
            days = [first - shift + timedelta(number) for number in range((last - first).days + 1)]
        first = max(first or date.min, source.start or date.min)
        return [Reading(self, day) for day in days if first <= day + shift <= (last or date.max)]

    def whole_listing(self) -> str | None:
        """Changes when any file, marker or setting does. It opens no file, and is None for a query."""
        feeds = [self.feed, *(open_feed(labels, self.config.folder) for labels in self.source.join.values())]
        if None in (stamps := [feed.stamp(None) for feed in feeds]):
            return None
        parts = [(feed, days) for feed in feeds for days in [[day] for day in feed.held_days] or [None]]
        markers = [(feed.awaited_marker(days), feed.lacks_marker(days)) for feed, days in parts]
        return digest(self.source, self.settings, stamps, markers)

    @cached_property
    def row_level(self) -> bool:
        if (known := is_log(self.config, self.source, None)) is not None:
            return known
        from .formats import Request

        needs = report_needs(self.config, self.source, dated=True)
        both = replace(needs, needs=needs.needs + log_needs(self.config, self.source, dated=True).needs)
        return bool(is_log(self.config, self.source, self._some_columns(Request(both, self.source))))

    @cached_property
    def reach(self) -> Reach | None:
        """None when the source is read whole."""
        if not self.feed.dated:
            return None
        from .reach import Reach, reach_of
        from .standard import clock_of

        if not isinstance(self.feed, FileFeed) or self.row_level:
            needs = log_needs(self.config, self.source, dated=True)
            return reach_of(self.feed, needs, clock_of(self.config, self.source))
        from .formats import Request

        # A report's path may give the day of the export, so its own dates decide.
        needs = report_needs(self.config, self.source, dated=True).lenient()
        return None if "time" in needs.find(self._some_columns(Request(needs, self.source)), "") else Reach()

    @cached_property
    def label_logs(self) -> list[LabelLog]:
        if not self.source.join:
            return []
        from .join import LabelLog

        return [LabelLog(self.config, self.source, event) for event in self.source.join]

    def _some_columns(self, request: Request) -> list[str]:
        """Of the newest file that can be read."""
        if not isinstance(self.feed, FileFeed):
            return self.feed.columns([self.config.today()] if self.feed.dated else None, request)
        from .formats import columns_of

        for file in reversed(self.feed.files(None)):
            with suppress(InputError):
                if found := columns_of(file, request):
                    return found
        return []


def open_source(config: Config, source: SourceConfig) -> Source:
    return Source(config, source)
