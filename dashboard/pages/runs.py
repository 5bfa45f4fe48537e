"""Runs: which days of each source are in the store, and what went wrong with the others."""

import textwrap
from datetime import date, timedelta

import pandas as pd
from sqlalchemy import Connection

from ...models import catalog, reads, state
from ...pipeline import queries as views
from ...pipeline.job.plan import NEEDS_ACCEPTING
from .. import filters, formats
from ..components import Child, heading, status
from ..filters import Period
from ..formats import Row
from ..table import Cell, Column, number, table_card
from ..table import state as state_column
from ..visit import Visit

_STRIP_DAYS = 90
_TROUBLE = ("failed", "shrunk", "provisional", "partial")


def render(visit: Visit) -> list[Child]:
    newest = visit.cached(catalog.last_days)
    sources = list(dict.fromkeys([*(source.name for source in visit.config.sources), *newest]))
    yesterday = visit.config.today() - timedelta(1)
    period = filters.choose_period(visit, *(visit.cached(catalog.run_days) or (yesterday, yesterday)), "30")
    source = visit.choose("source", sources, None)
    show = visit.choose("show", ["all", "problems"], "all")

    days = visit.cached(_read_days, period.first, period.last)
    listed = days if source is None else days[days["source"] == source]
    listed = listed[listed["status"].isin(_TROUBLE)] if show == "problems" else listed
    last_run = formats.moment(state.last_run(visit.conn), visit.config.timezone)
    return [
        heading(
            "Runs", f"What has been read from each source. Last run: {last_run} ({visit.config.timezone})."
        ),
        filters.bar(
            filters.select(
                visit, "Source", "source", source, {"": "All sources"} | {name: name for name in sources}
            ),
            filters.segments(visit, "Days", "show", show, {"all": "All", "problems": "Problems"}),
            *period.controls(visit),
        ),
        _sources_card(visit, [source] if source else sources, days, period),
        _days_card(visit, listed),
    ]


def freshness(visit: Visit) -> Child:
    """For the Overview. One source that lags is named, however fresh the others are."""
    stored = visit.cached(catalog.last_days)
    configured = {source.name for source in visit.config.sources}
    newest = {name: day for name, day in stored.items() if name in configured} or stored
    href = visit.address.to("runs")
    if not newest:
        return status("warn", "No daily figures yet", "No source has given a day", href)
    last_run = state.last_run(visit.conn)
    failed = last_run != state.last_run(visit.conn, good=True)
    today, latest = visit.config.today(), max(newest.values())
    due = today - timedelta(2)  # yesterday's logs may not have landed yet
    troubles = ["The last run had failures"] if failed else []
    troubles += [f"{name} ends {formats.day(day)}" for name, day in newest.items() if day < min(latest, due)]
    troubles += [f"{name} has no days" for name in sorted(configured - set(stored))]
    return status(
        "bad" if failed else "warn" if troubles or latest < due else "good",
        f"Newest data: {formats.days_ago(latest, today)}",
        "; ".join(troubles[:3]) or f"Last run {formats.moment(last_run, visit.config.timezone)}",
        href,
    )


def _read_days(conn: Connection, first: date, last: date) -> pd.DataFrame:
    """A row for each source's day, newest first: its latest attempt, and what the store holds of it."""
    keys = ["source", "day"]
    dated = views.run_records.runs(conn, views.Selection(first=first, last=last))
    runs = pd.concat([dated, catalog.runs_without_a_day(conn)], ignore_index=True)
    runs["attempts"] = runs.groupby(keys, dropna=False).cumcount() + 1
    stored = reads.source_days(conn, first=first, last=last, columns=[*keys, "rows", "partial", "kept"])
    days = runs.drop_duplicates(keys, keep="last").drop(columns="rows").merge(stored, on=keys, how="outer")
    days = days[days["status"] != "cleared"].copy()
    recorded = days["status"].fillna("ok")
    recorded = recorded.mask((recorded == "kept") & days["kept"].isin(NEEDS_ACCEPTING), "shrunk")
    days["status"] = recorded.mask((recorded == "ok") & days["partial"].eq(True), "partial")
    days["seconds"] = (days["finished"] - days["started"]).dt.total_seconds()
    days["inputs"] = [", ".join(inputs) if isinstance(inputs, list) else None for inputs in days["inputs"]]
    shown = [*keys, "status", "rows", "match_rate", "attempts", "finished", "seconds", "error", "inputs"]
    return days.sort_values(["day", "source"], ascending=[False, True], na_position="first")[shown]


def _sources_card(visit: Visit, sources: list[str], days: pd.DataFrame, period: Period) -> Child:
    length = min((period.last - period.first).days + 1, _STRIP_DAYS)
    calendar = [period.last - timedelta(back) for back in reversed(range(length))]
    dated = days[days["day"].notna()]
    statuses = dict(
        zip(zip(dated["source"], dated["day"].dt.date, strict=True), dated["status"], strict=True)
    )
    newest = visit.cached(catalog.last_days)

    def strip(row: Row) -> Cell:
        squares = []
        for day in calendar:
            outcome = statuses.get((row["source"], day))
            href = visit.address.to("runs", source=row["source"], **{"from": day, "to": day})
            title = f"{formats.day(day)}: {outcome or 'no data'}"
            squares.append({"tone": formats.tone(outcome), "title": title, "href": href})
        return Cell(text="", days=squares)

    def age(row: Row) -> Cell:
        return Cell(note=row["newest"] and formats.days_ago(row["newest"], visit.config.today()))

    tally = days.groupby(["source", "status"]).size()
    summary = pd.DataFrame(
        {"source": source, "newest": newest.get(source)}
        | {name: tally.get((source, name), 0) for name in _TROUBLE}
        for source in sources
    )
    return table_card(
        visit,
        "sources",
        "Sources",
        "A bar per day: green is stored, striped needs a look, red has failed, and a stub has no data.",
        summary,
        [
            Column("source", "Source", style="name"),
            Column("newest", "Newest day", formats.day, "minor", age),
            number("failed", "Failed", formats.count, style="minor"),
            number("shrunk", "Shrunk", formats.count, style="minor"),
            number("partial", "Partial", formats.count, style="minor"),
            Column(
                "days",
                formats.between(calendar[0], calendar[-1], formats.day),
                style="wide group",
                more=strip,
            ),
        ],
        if_empty="The config has no source. Run aucwatch init on your files to add one.",
    )


def _days_card(visit: Visit, days: pd.DataFrame) -> Child:
    def finished(row: Row) -> Cell:
        attempts = f", attempt {row['attempts']:.0f}" if (row["attempts"] or 0) > 1 else ""
        took = f"{row['seconds']:.0f} s" if row["seconds"] else "under 1 s"
        return Cell(note=None if row["seconds"] is None else f"{took}{attempts}")

    def outcome(row: Row) -> Cell:
        kept = (
            "The store still has figures for this day." if row["status"] == "failed" and row["rows"] else None
        )
        inputs = textwrap.shorten(row["inputs"] or "", 120, placeholder=" …")
        return Cell(text=row["error"], note=kept) if row["error"] else Cell(text=inputs, faint=True)

    matched = "Share of events in the label log that found their impression"
    return table_card(
        visit,
        "days",
        "Days",
        "The latest attempt at each day; a partial day lacks many rows, and is left out of verdicts.",
        days,
        [
            Column("day", "Day", lambda day: formats.day(day) if day else "Any day"),
            Column("source", "Source", style="name"),
            state_column("status", "Status"),
            number("rows", "Rows", formats.count, style="minor"),
            *(
                [number("match_rate", "Labels matched", formats.share, style="minor", hint=matched)]
                * bool(days["match_rate"].count())
            ),
            Column(
                "finished",
                "Read",
                lambda time: formats.moment(time, visit.config.timezone),
                "minor group",
                finished,
            ),
            Column("error", "Error, or inputs", style="prose", more=outcome),
        ],
        if_empty="No days match these filters.",
        page_size=15,
    )
