"""Rows that a file gives twice, and files that are copies of each other."""

import re

import pandas as pd

from ...config import SourceConfig
from .exports import LABEL, NUMBER, numbered

# What browsers, file managers, editors and compressors add to a name.
_COPY_MARKS = re.compile(
    r"(?i) ?\(\d+\)|[ _-]+(?:copy|kopie|copie|副本)(?: \d+)?\b|(?<![^/])copy of "
    r"|(?:\.(?:gz|bz2|zst|lz4|orig|old)|~)+$"
)
_MOST_REVISED = 0.8  # a count that is written again grows, or falls to no less than this share


def original_name(name: str) -> str:
    return _COPY_MARKS.sub("", name)


def without_repeats(rows: pd.DataFrame, source: SourceConfig, figures: list[str]) -> pd.DataFrame:
    """Rows that only their figures tell apart may be one row written again, or parts of the traffic."""
    if source.repeats == "count":
        return rows
    labels = [name for name in rows.columns if name.startswith(LABEL)]
    fact = [
        "export",
        "original",
        "day",
        "moment",
        *(name for name in rows.columns if name.startswith("written_")),
    ]
    if not rows.duplicated(fact).any():
        return rows
    key = [*fact, *(name for name in labels if not _is_measure(rows[name]))]
    same = rows.groupby([*fact, *labels, *figures], dropna=False, sort=False).ngroup()
    alike = rows.groupby(key, dropna=False, sort=False).ngroup()
    counts = [name for name in figures if f"bare_{name}" not in rows]
    if not counts:  # a rate that is given twice is still that rate
        return rows
    count = rows[counts[0]]
    # A table that is split by a column that it leaves out has such rows throughout, in no order of size.
    by_file = [rows["export"], rows["original"]]
    split = (alike.duplicated(keep=False).groupby(by_file).transform("mean") > 0.5) & (
        (count < _MOST_REVISED * count.groupby(alike).cummax()).groupby(by_file).transform("any")
    )
    kind = alike.where(~split, -1 - same)[(rows[counts] > 0).any(axis=1)]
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


def _is_measure(values: pd.Series) -> bool:
    """A cost or a rate, which changes when a row is restated, as opposed to an hour or a version."""
    distinct = values.dropna().unique()
    fractional = any(re.search(r"[.,%]", value) for value in distinct)
    return fractional and len(distinct) * 2 > values.count() and all(map(NUMBER.fullmatch, distinct))
