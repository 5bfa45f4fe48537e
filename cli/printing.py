"""A DataFrame as JSON, CSV or a table."""

import json
import re
from collections.abc import Collection
from typing import Any

import pandas as pd
from rich.cells import cell_len

from ..pipeline.common.spreadsheet import to_csv

_DAYS = {"day", "from", "to", "began", "fired", "last_seen", "resolved"}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def as_json(rows: pd.DataFrame, counts: Collection[str]) -> str:
    """One object to a line. pandas' own writer would round to 15 digits."""
    records = _plain(rows, counts).to_dict("records")
    return "[" + ",\n ".join(json.dumps(record, ensure_ascii=False) for record in records) + "]\n"


def as_csv(rows: pd.DataFrame, counts: Collection[str]) -> str:
    def flat(value: Any) -> Any:
        return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value

    return to_csv(
        pd.DataFrame(
            {name: [flat(value) for value in column] for name, column in _plain(rows, counts).items()},
            dtype=object,
        )
    )


def as_table(rows: pd.DataFrame, counts: Collection[str]) -> str:
    """Never cut to the terminal's width, and quick for thousands of rows, unlike Rich's tables."""
    columns = []
    for name, values in _plain(rows, counts).items():
        cells = [str(name), *map(_cell, values)]
        width = max(map(cell_len, cells))
        is_number = rows[name].dtype.kind in "if"
        padded = ((" " * (width - cell_len(cell)), cell) for cell in cells)
        columns.append([gap + cell if is_number else cell + gap for gap, cell in padded])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def _plain(rows: pd.DataFrame, counts: Collection[str]) -> pd.DataFrame:
    """Python values: None for null, whole numbers for counts, and ISO text for days and times."""
    plain = {}
    for name, column in rows.items():
        if column.dtype.kind == "M":
            column = column.dt.strftime("%Y-%m-%d" if name in _DAYS else "%Y-%m-%dT%H:%M:%SZ")
        elif column.dtype.kind == "f":
            column = column.where(column.abs() != float("inf"))
            if name in counts and (column.dropna() % 1 == 0).all():  # weighted counts may have fractions
                column = column.astype("Int64")
        plain[name] = column.astype(object).where(column.notna(), None)
    return pd.DataFrame(plain)


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return (
            f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4f}" if abs(value) >= 0.1 else f"{value:.3g}"
        )
    return _CONTROL.sub(" ", str(value))  # a name must not steer the terminal
