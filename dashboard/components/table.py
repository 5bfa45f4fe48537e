"""Tables that sort in the browser and download as CSV. assets/table.js draws them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, TypedDict

import pandas as pd
from dash import html
from dash.development.base_component import Component

from ...pipeline.queries import Row
from .. import formats
from ..context import PageContext
from ..formats import Format
from .cards import Child, asset_component, card, empty

# Rows to a page: for a table that is an aside, for most, and for one that is the point of its page.
SHORT_PAGE, USUAL_PAGE, LONG_PAGE = 5, 10, 15

# By the name given to `table_card`: how to read a page's table under the URL's filters. None if it has none.
Downloads = dict[str, Callable[[PageContext], pd.DataFrame | None]]


class Cell(TypedDict, total=False):
    text: str
    order: Any  # what it sorts by; nulls go last
    aside: str  # a remark after the text
    note: str | None  # a second line
    hint: str | None  # a tooltip
    href: str | None
    tone: str  # makes the text a badge
    shade: str | None  # a tone for the text alone
    current: bool  # the page is about this cell
    faint: bool
    colour: str  # a model's swatch
    spark: list[float | None]
    interval: tuple[float, float, float]  # a correlation: low, value, high
    days: list[dict[str, str | None]]  # a strip of {tone, title, href}


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    write: Format = formats.plain
    style: str = ""  # classes of table.css: name, number, prose, group, minor (hidden on a phone) and others
    details: Callable[[Row], Cell] | None = None  # adds to the cell, or replaces its text
    hint: str | None = None

    def cell(self, row: Row) -> Cell:
        value = row.get(self.key)
        cell = Cell(text=self.write(value), order=value.isoformat() if isinstance(value, date) else value)
        return cell | self.details(row) if self.details else cell


def number_column(key: str, title: str, write: Format, *, style: str = "", hint: str | None = None) -> Column:
    """With its 95% interval beneath, where rows have `<key>_low` and `<key>_high`, or `<key>_se`."""

    def details(row: Row) -> Cell:
        if row.get(key) is None:
            return Cell(hint=row.get("reason"))
        interval = formats.between(row.get(f"{key}_low"), row.get(f"{key}_high"), write)
        margin = formats.margin(row.get(f"{key}_se"), write)
        return Cell(note=interval or margin)

    return Column(key, title, write, f"number {style}", details, hint)


def state_column(key: str, title: str) -> Column:
    return Column(key, title, formats.label, details=lambda row: Cell(tone=formats.tone(row[key])))


def verdict_cell(row: Row) -> Cell:
    """For a row of `tracking`: the verdict, and its correlation on a scale from -1 to 1."""
    cell = Cell(text=formats.label(row["verdict"]), tone=formats.tone(row["verdict"]), order=row["r"])
    if None not in (interval := (row["r_low"], row["r"], row["r_high"])):
        cell["interval"] = interval
    return cell


def table_card(
    context: PageContext,
    name: str,
    title: str,
    explanation: str,
    rows: Sequence[Row],
    columns: Sequence[Column],
    *,
    if_empty: Child = "Nothing to show.",
    page_size: int = USUAL_PAGE,
    above: Child = None,
) -> Component:
    """The page's `DOWNLOADS` must have `name` too."""
    if not rows:
        return card(title, explanation, empty(if_empty))
    table = asset_component(
        "Table",
        id=name,
        columns=[{"key": c.key, "title": c.title, "style": c.style, "hint": c.hint} for c in columns],
        rows=[[column.cell(row) for column in columns] for row in rows],
        pageSize=page_size,
    )
    download = html.A(
        "CSV",
        href=context.address.download(name),
        download=f"aucwatch-{name}.csv",
        className="button small",
        title="Download this table",
    )
    return card(title, explanation, above, table, action=download)
