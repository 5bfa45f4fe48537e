"""What to read from a file or a query, and how."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...config.sources import FileOptions, Join, SourceConfig
from ..parsing.columns import ColumnSpecs, Kind
from .file import File

# Work that gives some rows. Reading is done in order, and this part may be done on any thread.
Load = Callable[[], Any]

BATCH_ROWS = 1 << 20


@dataclass(frozen=True)
class ReadSpec:
    specs: ColumnSpecs
    options: FileOptions
    whole: bool = False  # every column, for a table that is small enough to hold
    batch_rows: int = BATCH_ROWS
    on_columns: Callable[[Sequence[str]], None] | None = None

    @property
    def max_short_rows(self) -> float:
        """The share of a log's rows that may lack fields. A lost event would turn its label into a 0."""
        if isinstance(self.options, Join):
            return 0
        return getattr(self.options, "max_excluded", SourceConfig.model_fields["max_excluded"].default)

    def pick(
        self, found: Sequence[str], origin: str, nameable: Sequence[str] | None = None
    ) -> dict[str, Kind]:
        if self.on_columns:
            self.on_columns(found)
        picked = self.specs.pick(found, origin, nameable)
        return dict.fromkeys(found, "other") if self.whole else picked

    def of(self, file: File) -> "ReadSpec":
        return replace(self, specs=self.specs.supplying(dict(file.fields))) if file.fields else self
