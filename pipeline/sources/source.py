"""A configured source, and the readings that would bring in its days."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING

from ..common.digests import digest
from ..common.errors import InputError
from ..config import Config, SourceConfig
from .locations.feeds import FileLocation, Location, open_location
from .parsing.source_columns import is_log, log_specs, report_specs
from .reading import Reading
from .settings import Settings, settings_of

if TYPE_CHECKING:
    from .day_offsets import DayOffsets
    from .formats.files import ReadSpec
    from .label_join.label_log import LabelLog

QUERY_LOOKBACK_DAYS = 14  # a query cannot list its days; `start` reaches further back


class Source:
    def __init__(self, config: Config, source: SourceConfig) -> None:
        self.config, self.source = config, source
        if source.engine == "spark" and not source.path:
            from .locations.spark import SparkLocation

            self.location: Location = SparkLocation(config, source)
        else:
            zone = source.naive_timezone or source.timezone or config.timezone
            self.location = open_location(source, config.folder, zone)
        self.description = self.location.description

    @cached_property
    def settings(self) -> Settings:
        return settings_of(self.config, self.source)

    def readings(self, first: date | None = None, last: date | None = None) -> list[Reading]:
        """Those that may hold a day from `first` to `last`."""
        source, shift = self.source, timedelta(self.source.day_offset)
        if isinstance(self.location, FileLocation) and not self.location.by_day:
            return []
        if (day_offsets := self.day_offsets) is None:
            return [Reading(self, None)]
        if isinstance(self.location, FileLocation):
            days = sorted(
                {
                    day + timedelta(offset)
                    for day in self.location.available_days
                    for offset in day_offsets.seen
                }
            )
        else:
            last = last or self.config.today() - timedelta(1)
            first = first or source.start or last - timedelta(QUERY_LOOKBACK_DAYS - 1)
            days = [first - shift + timedelta(number) for number in range((last - first).days + 1)]
        first = max(first or date.min, source.start or date.min)
        return [Reading(self, day) for day in days if first <= day + shift <= (last or date.max)]

    def whole_listing(self) -> str | None:
        """Changes when any file, marker or setting does. It opens no file, and is None for a query."""
        locations = [
            self.location,
            *(open_location(labels, self.config.folder) for labels in self.source.join.values()),
        ]
        if None in (stamps := [location.stamp(None) for location in locations]):
            return None
        parts = [
            (location, days)
            for location in locations
            for days in [[day] for day in location.available_days] or [None]
        ]
        markers = [(location.awaited_marker(days), location.lacks_marker(days)) for location, days in parts]
        return digest(self.source, self.settings, stamps, markers)

    @cached_property
    def row_level(self) -> bool:
        if (known := is_log(self.config, self.source, None)) is not None:
            return known
        from .formats.files import ReadSpec

        specs = report_specs(self.config, self.source, dated=True)
        both = replace(specs, specs=specs.specs + log_specs(self.config, self.source, dated=True).specs)
        return bool(is_log(self.config, self.source, self._some_columns(ReadSpec(both, self.source))))

    @cached_property
    def day_offsets(self) -> DayOffsets | None:
        """None when the source is read whole."""
        if not self.location.dated:
            return None
        from .day_offsets import DayOffsets, day_offsets_of
        from .parsing.normalise import time_parser_of

        if not isinstance(self.location, FileLocation) or self.row_level:
            specs = log_specs(self.config, self.source, dated=True)
            return day_offsets_of(self.location, specs, time_parser_of(self.config, self.source))
        from .formats.files import ReadSpec

        # A report's path may give the day of the export, so its own dates decide.
        specs = report_specs(self.config, self.source, dated=True).lenient()
        return (
            None
            if "time" in specs.find(self._some_columns(ReadSpec(specs, self.source)), "")
            else DayOffsets()
        )

    @cached_property
    def label_logs(self) -> list[LabelLog]:
        if not self.source.join:
            return []
        from .label_join.label_log import LabelLog

        return [LabelLog(self.config, self.source, event) for event in self.source.join]

    def _some_columns(self, read_spec: ReadSpec) -> list[str]:
        """Of the newest file that can be read."""
        if not isinstance(self.location, FileLocation):
            return self.location.columns([self.config.today()] if self.location.dated else None, read_spec)
        from .formats.files import columns_of

        for file in reversed(self.location.files(None)):
            with suppress(InputError):
                if found := columns_of(file, read_spec):
                    return found
        return []


def open_source(config: Config, source: SourceConfig) -> Source:
    return Source(config, source)
