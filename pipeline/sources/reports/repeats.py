"""Rows that a file gives twice, and files that are copies of each other."""

import re

import pandas as pd

from ...config import SourceConfig
from .exports import numbered
from .labels import are_measures, are_row_numbers, are_stamps, label_columns, name_columns

# What browsers, file managers, editors and compressors add to a name.
_COPY_MARKS = re.compile(
    r"(?i) ?\(\d+\)|[ _-]+(?:copy|kopie|copie|副本)(?: \d+)?\b|(?<![^/])copy of "
    r"|(?:\.(?:gz|bz2|zst|lz4|orig|old)|~)+$"
)
_MOST_REVISED = 0.8  # a count that is written again grows, or falls to no less than this share
_ZONE = r"(?<=:\d\d)(?:\.\d+)? ?(?:[+-]\d\d:?\d*|Z|UTC)$"
_SHORTEST_PERIOD = "5min"  # by which reports split a day


def original_name(name: str) -> str:
    return _COPY_MARKS.sub("", name)


def without_repeats(rows: pd.DataFrame, source: SourceConfig, numbers: list[str]) -> pd.DataFrame:
    """Rows that only their numbers tell apart may be one row written again, or parts of the traffic."""
    fact = ["export", "original", "day", "moment", *name_columns(rows)]
    counts = [name for name in numbers if f"bare_{name}" not in rows]
    # A rate that is given twice is still that rate.
    if source.repeats == "count" or not counts or not rows.duplicated(fact).any():
        return rows
    labels = [name for name in label_columns(rows) if not _only_marks_the_writing(rows, name)]
    key = [*fact, *(name for name in labels if not are_measures(rows[name]))]
    same = rows.groupby([*fact, *labels, *numbers], dropna=False, sort=False).ngroup()
    alike = rows.groupby(key, dropna=False, sort=False).ngroup()
    count = rows[counts[0]]
    # A table that is split by a column that it leaves out has such rows throughout, in no order of size.
    by_file = [rows["export"], rows["original"]]
    split = (alike.duplicated(keep=False).groupby(by_file).transform("mean") > 0.5) & (
        (count < _MOST_REVISED * count.groupby(alike).cummax()).groupby(by_file).transform("any")
    )
    kind = alike.where(~split, -1 - same)[(rows[counts].abs() > 0).any(axis=1)]
    earlier = kind.index[kind.duplicated(keep="last")]
    if source.repeats == "drop":
        return rows.drop(earlier)
    last = rows.loc[kind.index, ["origin", "row"]].groupby(kind).transform("last").loc[earlier]
    rows = rows.copy()
    rows.loc[earlier, "problem"] = [
        f"{origin}{f' and {later}' * (later != origin)}, {numbered([row, again])}, give the same day and"
        ' names twice; set repeats = "drop" to keep only the last, or repeats = "count" to add them up'
        for origin, row, later, again in zip(
            rows["origin"][earlier], rows["row"][earlier], last["origin"], last["row"], strict=True
        )
    ]
    return rows


def _only_marks_the_writing(rows: pd.DataFrame, name: str) -> bool:
    """A row's number or the time at which it was loaded, as opposed to the hour that it covers."""
    values = rows[name]
    if not are_stamps(values):
        return all(are_row_numbers(file[name], file["day"]) for _, file in rows.groupby("origin"))
    # On the clock that they are written in, whatever zone follows.
    times = pd.to_datetime(values.str.replace(_ZONE, "", regex=True), errors="coerce", format="mixed")
    starts_period = (times.dt.floor("D") == pd.to_datetime(rows["day"])) & (
        times == times.dt.floor(_SHORTEST_PERIOD)
    )
    return not starts_period[values.notna()].all()
