"""Files on disk or in an object store. Listing is cheap, and only reading loads Arrow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ...config.sources import Input
from ..formats.file import File
from .location import Days, Location
from .paths import Files

if TYPE_CHECKING:
    from ..formats.read_spec import ReadSpec
    from ..formats.streams import Chunk, MayHold, Result, Stream

# What Spark, Hive and Hadoop leave in a folder when a job has ended, and while it runs.
_USUAL_MARKER, _WORK_FOLDER = "_SUCCESS", "_temporary"


class FileLocation(Location):
    is_listed = True

    def __init__(self, place: Input, folder: Path) -> None:
        self.place, self._folder = place, folder
        self.description = place.path or ""

    @cached_property
    def _paths(self) -> Files:
        return Files(self.place, self._folder)

    @cached_property
    def _by_day(self) -> dict[date | None, list[File]]:
        return _grouped(self._paths.list())

    @property
    def is_dated(self) -> bool:
        return None not in self._by_day

    @property
    def available_days(self) -> list[date]:
        return sorted(day for day in self._by_day if day)

    def files(self, days: Days) -> list[File]:
        return [
            file for day in (self._by_day if days is None else days) for file in self._by_day.get(day, ())
        ]

    def refresh(self, days: Days) -> None:
        for day in list(self._by_day) if days is None else days:
            self._by_day.pop(day, None)
        self._by_day.update(_grouped(self._paths.list(days)))

    def could_hold(self, name: str) -> bool:
        return self._paths.matches(name)

    def awaited_marker(self, days: Days) -> str | None:
        """The configured marker, or the usual one while a job is still writing."""
        if self.place.marker is False:
            return None
        unmarked = self._folders_without(marker := self.place.marker or _USUAL_MARKER, days)
        is_awaited = (self.place.marker or self._paths.marked(file, _WORK_FOLDER) for file in unmarked)
        return marker if any(is_awaited) else None

    def lacks_marker(self, days: Days) -> bool:
        """With no marker configured, the usual one is expected once any day has it."""
        if self.place.marker is not None or not self._marks_its_days:
            return self.awaited_marker(days) is not None
        return bool(self._folders_without(_USUAL_MARKER, days))

    @cached_property
    def _marks_its_days(self) -> bool:
        return self.is_dated and any(
            not self._folders_without(_USUAL_MARKER, [day]) for day in self.available_days
        )

    def _folders_without(self, marker: str, days: Days) -> list[File]:
        """A file from each."""
        one_per_folder = {file.path.rpartition("/")[0]: file for file in self.files(days)}
        return [file for file in one_per_folder.values() if not self._paths.marked(file, marker)]

    def columns(self, days: Days, read_spec: ReadSpec, most_files: int | None = None) -> list[str]:
        from ..formats.loading import columns_of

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


def _grouped(files: list[File]) -> dict[date | None, list[File]]:
    by_day = defaultdict(list)
    for file in files:
        by_day[file.day].append(file)
    return dict(by_day)
