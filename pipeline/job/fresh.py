"""Describe a source's files, and the days just read from them, in the planner's terms."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from ...models.results import DayResults
from ..common.digests import digest
from ..sources import Reading, Source
from ..sources.locations.feeds import Days
from .manifest import ALL_FILES, Manifest, Partitions, traffic_by_line
from .naming import naming_of
from .plan import FreshDay


def listed_partitions(source: Source) -> Partitions:
    return {**_partitions(source, source.location.available_days), **_partitions(source, None)}


def fresh_days(reading: Reading, days: Sequence[DayResults]) -> Iterator[tuple[DayResults, FreshDay]]:
    source, dates = reading.source, reading.partitions
    stamp = source.location.stamp(dates)
    shared = Manifest(
        settings=source.settings,
        naming=naming_of(source.source),
        partitions=_partitions(source, dates if reading.day else None),
        files=[len(stamp), max(modified for _, _, modified, _ in stamp)] if stamp else None,
    )
    for figures in days:
        rows = figures.rows if reading.row_level else None
        unmarked = source.location.lacks_marker([figures.day - timedelta(source.source.day_offset)])
        yield (
            figures,
            FreshDay(
                replace(shared, rows=rows, traffic=traffic_by_line(figures), unmarked=unmarked),
                figures.hours,
                figures.label_matches or {},
                failed_lines={line for line, _, _ in figures.failed},
                partitions_read=[*map(str, dates or ())],
            ),
        )


def _partitions(source: Source, dates: Days) -> Partitions:
    parts: dict[str, Days] = {ALL_FILES: None} if dates is None else {str(day): [day] for day in dates}
    stamps = {name: stamp for name, part in parts.items() if (stamp := source.location.stamp(part))}
    return {name: (sum(file[1] for file in stamp), digest(stamp)[:12]) for name, stamp in stamps.items()}
