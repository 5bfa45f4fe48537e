"""What a report's other columns hold: labels that split the traffic, or measures and stamps that do not."""

import re

import pandas as pd

LABEL = "label:"  # starts the name of each such column in a frame
TIME_OF_DAY = f"{LABEL}(time of day)"

_NUMBER = re.compile(r"[-+−]?[$€£¥]? ?\d[\d.,' ]*(?:e[-+]?\d+)? ?[%$€£元]?")
_STAMP = re.compile(
    r"(?:20\d\d[-/.年]\d\d?[-/.月]\d|\d\d?[-/.]\d\d?[-/.]20\d\d|[A-Za-z]{3,9} \d\d?, 20\d\d).*"
    r"|20\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?"
)
_INDEX_HEADER = re.compile(rf"{LABEL}(?:\d+|unnamed:_0)")  # pandas and R leave it blank


def label_columns(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name.startswith(LABEL)]


def name_columns(rows: pd.DataFrame) -> list[str]:
    """Lines, models and tasks before `rename`: two buckets of one model are different traffic."""
    return [name for name in rows.columns if name.startswith("written_")]


def are_numbers(values: pd.Series) -> bool:
    return all(map(_NUMBER.fullmatch, values.dropna().unique().tolist()))


def are_stamps(values: pd.Series) -> bool:
    """Dates, with or without times."""
    return all(map(_STAMP.fullmatch, values.dropna().unique()))


def recur(values: pd.Series) -> bool:
    """As hours and codes do, whereas nearly every row has a cost of its own."""
    return values.nunique() * 2 <= values.count()


def are_measures(values: pd.Series) -> bool:
    """Costs or rates, which change when a row is restated."""
    fractional = any(re.search(r"[.,%]", value) for value in values.dropna().unique())
    return fractional and not recur(values) and are_numbers(values)


def are_row_numbers(values: pd.Series, days: pd.Series) -> bool:
    """An hour or a campaign's id would come again on another day."""
    is_index = bool(_INDEX_HEADER.fullmatch(str(values.name))) or days.nunique() > 1
    return is_index and values.is_unique and are_numbers(values)
