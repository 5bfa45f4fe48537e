"""A table's rows, one at a time."""

from typing import Any

import pandas as pd

Row = dict[str, Any]


def records(table: pd.DataFrame) -> list[Row]:
    """Rows as dicts, with None for every kind of null."""
    names = list(table.columns)
    values = table.to_numpy(dtype=object, copy=True)
    values[pd.isna(values)] = None
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]
