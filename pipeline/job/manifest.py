"""What a stored day was computed from: its settings, its files and how much they held."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ...models.ledger import StoredDay
from ...models.results import DayResults

Partitions = Mapping[str, tuple[int, str]]  # bytes and version, by date
ALL_FILES = "all"  # stands for the date, where the files are read together

# Settings by what a change to them does. A name stands for the keys under it too.
CLOCK = ("timezone", "naive_timezone", "columns.time", "date_order", "time_format", "nearby_days")
PLACE = ("path", "url", "query", "table")
_SAME_ROWS = (
    *("gauc_weights", "slices", "served", "scores", "scores_in_sampled_space", "tasks", "join", "positive"),
    *("blank_means_no", "negative_sampling", "max_excluded", "percent", "day_offset"),
)
_SAME_MEANING = (
    *("path", "slices", "served", "max_excluded", "day_offset", "nearby_days", "encoding", "separator"),
    *("rename", "values.model", "values.business_line"),  # stored days follow these; see naming.py
)
_ADDITIVE = ("scores", "tasks")  # an entry that comes or goes leaves the others as they were


@dataclass(frozen=True)
class Manifest:
    settings: Mapping[str, str] | None = None  # None for a day that schema 0001 stored
    naming: dict[str, Any] | None = None
    partitions: Partitions = field(default_factory=dict)
    rows: int | None = None  # of a log. A report's rows say little of its traffic.
    traffic: Mapping[str, float] = field(default_factory=dict)  # by business line; see `traffic_by_line`
    unmarked: bool = False  # it had no _SUCCESS, and other days did
    files: list[int] | None = None  # their number and newest time of change, which is all that 0001 kept

    @classmethod
    def of(cls, stored: StoredDay) -> Self:
        return cls(**stored.manifest or {})

    @property
    def size(self) -> float:
        return sum(self.traffic.values()) if self.rows is None else self.rows

    @property
    def is_dated(self) -> bool:
        """Whether the day has files of its own."""
        return bool(self.partitions.keys() - {ALL_FILES})

    def changed(self, settings: Mapping[str, str] | None) -> set[str]:
        if self.settings is None or settings is None:
            return set()
        return {name for name, _ in self.settings.items() ^ settings.items()}

    def counts_other_rows(self, settings: Mapping[str, str] | None) -> bool:
        """Whether the same input could give a smaller day under these settings."""
        changed = self.changed(settings)
        return bool(changed - among(changed, _SAME_ROWS))

    def redefined(self, settings: Mapping[str, str]) -> set[str]:
        """The changed settings that give the day's figures another meaning."""
        changed = self.changed(settings)
        added_or_removed = among(changed, _ADDITIVE) - (settings.keys() & (self.settings or {}).keys())
        moved_labels = {name for name in among(changed, ["join"]) if name.endswith((".path", ".complete"))}
        return changed - among(changed, _SAME_MEANING) - added_or_removed - moved_labels

    def is_intact(self, listed: Partitions) -> bool:
        """Whether all of the day's files are still just as they were."""
        return bool(self.partitions) and all(
            name in listed and listed[name][1] == version for name, (_, version) in self.partitions.items()
        )


def among(names: Collection[str], families: Collection[str]) -> set[str]:
    return {name for name in names if f"{name}.".startswith(tuple(f"{family}." for family in families))}


def traffic_by_line(figures: DayResults) -> dict[str, float]:
    """Impressions, else scored rows. Where there are neither, each figure counts as one."""
    by_task: Counter[tuple[str, str]] = Counter()
    for row in figures.online:
        by_task[row["business_line"], row["task"]] += row.get("impressions") or row.get("trials") or 1
    for row in () if figures.online else figures.offline:
        by_task[row["business_line"], row["task"]] += 1 if row["basis"] == "reported" else row["rows"] or 1
    traffic: dict[str, float] = {}
    for (line, _), count in sorted(by_task.items()):
        traffic[line] = max(traffic.get(line, 0), float(count))
    return traffic
