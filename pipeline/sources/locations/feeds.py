"""Where rows come from, by day: files, or a query. Listing is cheap, and reading imports the rest."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...config.sources import Input
from .paths import File, Files

if TYPE_CHECKING:
    from ..formats.files import ReadSpec
    from ..formats.streams import Chunk, MayHold, Result, Stream

Days = Sequence[date] | None  # the dates of paths or queries; None stands for everything

# What Spark, Hive and Hadoop leave in a folder when a job has ended, and while it runs.
USUAL_MARKER, _WORK_FOLDER = "_SUCCESS", "_temporary"


class FileLocation:
    def __init__(self, place: Input, folder: Path) -> None:
        self.place, self._folder = place, folder
        self.description = place.path or ""

    @cached_property
    def paths(self) -> Files:
        return Files(self.place, self._folder)

    @cached_property
    def by_day(self) -> dict[date | None, list[File]]:
        return _by_day(self.paths.list())

    @property
    def dated(self) -> bool:
        return None not in self.by_day

    @property
    def available_days(self) -> list[date]:
        return sorted(day for day in self.by_day if day)

    def files(self, days: Days) -> list[File]:
        return [file for day in (self.by_day if days is None else days) for file in self.by_day.get(day, ())]

    def refresh(self, days: Days) -> None:
        for day in list(self.by_day) if days is None else days:
            self.by_day.pop(day, None)
        self.by_day.update(_by_day(self.paths.list(days)))

    def inputs(self, days: Days) -> list[str]:
        return [file.name for file in self.files(days)]

    def stamp(self, days: Days) -> list[tuple[str, int, int, int]] | None:
        return sorted((file.name, file.size, file.modified, file.changed) for file in self.files(days))

    def awaited_marker(self, days: Days) -> str | None:
        """The marker that must come before these days are read: the configured one, or a running job's."""
        if self.place.marker is False:
            return None
        unmarked = self._folders_without(marker := self.place.marker or USUAL_MARKER, days)
        is_awaited = (self.place.marker or self.paths.marked(file, _WORK_FOLDER) for file in unmarked)
        return marker if any(is_awaited) else None

    def lacks_marker(self, days: Days) -> bool:
        """Whether these days may not be completely written, going by any marker that other days have."""
        if self.place.marker is not None or not self._marks_its_days:
            return self.awaited_marker(days) is not None
        return bool(self._folders_without(USUAL_MARKER, days))

    @cached_property
    def _marks_its_days(self) -> bool:
        return self.dated and any(
            not self._folders_without(USUAL_MARKER, [day]) for day in self.available_days
        )

    def _folders_without(self, marker: str, days: Days) -> list[File]:
        """A file from each."""
        one_per_folder = {file.path.rpartition("/")[0]: file for file in self.files(days)}
        return [file for file in one_per_folder.values() if not self.paths.marked(file, marker)]

    def columns(self, days: Days, read_spec: ReadSpec, most_files: int | None = None) -> list[str]:
        from ..formats.files import columns_of

        return [name for file in self.files(days)[::-1][:most_files] for name in columns_of(file, read_spec)]

    def streams(
        self,
        days: Days,
        read_spec: ReadSpec,
        convert: Callable[[Chunk], Result],
        may_hold: MayHold | None = None,
    ) -> list[Stream[Result]]:
        from ..formats.streams import file_streams

        return file_streams(self.files(days), read_spec, convert, may_hold)


class SqlLocation:
    def __init__(self, place: Input, folder: Path, zone: str | None = None) -> None:
        self.place, self._folder, self._zone = place, folder, zone
        self.description = "the query"  # its text may hold ids and secrets, and this is stored and sent
        self.available_days: list[date] = []  # only asking tells

    @property
    def dated(self) -> bool:
        return asks_for_date(self.place.query or "")

    def refresh(self, days: Days) -> None:
        """A query is always asked anew."""

    def inputs(self, days: Days) -> list[str]:
        return [self.description]

    def stamp(self, days: Days) -> None:
        return None

    def awaited_marker(self, days: Days) -> None:
        return None

    def lacks_marker(self, days: Days) -> bool:
        return False

    def columns(self, days: Days, read_spec: ReadSpec, most_files: int | None = None) -> list[str]:
        from dataclasses import replace

        found: list[str] = []
        looking = replace(read_spec, specs=read_spec.specs.lenient(), batch_rows=1, on_columns=found.extend)
        next(self.streams(days, looking, lambda chunk: chunk)[0](), None)
        return found

    def streams(
        self,
        days: Days,
        read_spec: ReadSpec,
        convert: Callable[[Chunk], Result],
        may_hold: MayHold | None = None,
    ) -> list[Stream[Result]]:
        from ..formats.streams import converted, placed
        from .sql import query_chunks

        def stream(day: date | None) -> Stream[Result]:
            chunks = partial(query_chunks, self.place, self._folder, day, read_spec, self._zone)
            return lambda: (converted(convert, chunk) for chunk in placed(chunks()))

        return [stream(day) for day in ([None] if days is None else days)]


Location = FileLocation | SqlLocation


def asks_for_date(query: str) -> bool:
    return bool(re.search(r"(?<![:\w\\]):(?:date|next_date|date_digits)\b", query))


def open_location(place: Input, folder: Path, zone: str | None = None) -> Location:
    """A query runs in `zone`, that of the source's naive times."""
    return SqlLocation(place, folder, zone) if place.query else FileLocation(place, folder)


def _by_day(files: list[File]) -> dict[date | None, list[File]]:
    by_day = defaultdict(list)
    for file in files:
        by_day[file.day].append(file)
    return dict(by_day)
