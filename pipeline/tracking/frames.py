"""Results as frames in the shape of their tables."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from sqlalchemy import JSON, Date, Double

from ...models.results import Row
from ...models.tables.base import Base
from ...models.tables.tracking import SHOWN_AS

_DTYPES: dict[type, Any] = {Double: float, Date: "datetime64[s]"}


def table_frame(table: type[Base], rows: list[Row], more_metrics: Sequence[str] = ()) -> pd.DataFrame:
    """The rows with every field of the table, named as a read would name them, and with `more_metrics`."""
    dtypes = {
        SHOWN_AS.get(name, name): _DTYPES.get(type(column.type))
        for name, column in table.__table__.c.items()
        if not isinstance(column.type, JSON)  # these are filled in when the rows are stored
    } | dict.fromkeys(more_metrics, float)
    columns = {
        name: pd.Series([row.get(name) for row in rows], dtype=dtype) for name, dtype in dtypes.items()
    }
    return pd.DataFrame(columns)
