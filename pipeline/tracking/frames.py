"""Results as frames in the shape of their tables."""

from typing import Any

import pandas as pd
from sqlalchemy import Date, Double

from ...models.tables.base import Base
from ...models.tables.tracking import SHOWN_AS


def shaped(table: type[Base], rows: list[dict[str, Any]]) -> pd.DataFrame:
    """The rows with every column of the table, as a read would name them."""
    columns = {}
    for stored, column in table.__table__.c.items():
        name = SHOWN_AS.get(stored, stored)
        kind = {Double: float, Date: "datetime64[s]"}.get(type(column.type))
        columns[name] = pd.Series([row.get(name) for row in rows], dtype=kind)
    return pd.DataFrame(columns, copy=False)
