"""One source's results for one day, on their way into the store."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

Row = dict[str, Any]
GroupKey = tuple[str, str, str]


def group_of(row: Row) -> GroupKey:
    return row["business_line"], row["model"], row["task"]


# The lists of a `DayResults` that hold rows of tables.
RESULT_LISTS = ("offline", "slices", "pairs", "slice_pairs", "curves", "online")


@dataclass
class DayResults:
    """Each list holds rows of the table of that name, less `source`, `day`, `provisional` and `partial`.

    A column that a row leaves out is null.
    """

    day: date
    rows: int
    hours: list[int] | None = None  # rows in each local hour, where rows have times
    offline: list[Row] = field(default_factory=list)
    slices: list[Row] = field(default_factory=list)
    pairs: list[Row] = field(default_factory=list)
    slice_pairs: list[Row] = field(default_factory=list)
    curves: list[Row] = field(default_factory=list)
    online: list[Row] = field(default_factory=list)
    label_matches: dict[str, Any] | None = None  # how many joined labels found their impression
    logged_rows: int | None = None  # of a log, before `exclude`
    # Groups that got no results. The rest of the day is stored, and the run fails with these messages.
    problems: list[str] = field(default_factory=list)
    failed: list[GroupKey] = field(default_factory=list)  # they keep what the store has for them
