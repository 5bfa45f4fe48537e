"""A file that was found by listing."""

from dataclasses import dataclass
from datetime import date
from typing import Any


@dataclass(frozen=True)
class File:
    path: str  # as the file system takes it
    name: str  # as users know it
    size: int
    modified: int
    day: date | None = None
    fields: tuple[tuple[str, str], ...] = ()  # columns that the path gives
    filesystem: Any = None  # None: the local one
    changed: int = 0  # the inode's time of change, which `cp -p` and rsync cannot preserve

    def open(self) -> Any:
        import pyarrow as pa  # here, as a run with nothing to do lists files and opens none

        return self.filesystem.open_input_file(self.path) if self.filesystem else pa.OSFile(self.path, "r")
