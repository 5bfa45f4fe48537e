"""A reading of daily reports or AUC tables: its files, in one frame, to each day's figures."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from ...models.figures import DayFigures
from ..config import OfflineSource, SourceConfig
from ..errors import InputError
from ..limits import MAX_GROUPS_PER_DAY, MAX_REPORT_ROWS
from ..metrics.reported import reported_figures
from .columns import report_needs
from .exports import export_frame
from .feeds import FileFeed
from .formats import PART_FILE, Request, loads
from .overlap import counted_once
from .paths import File
from .reading import Reading, Wanted
from .streams import Chunk

# A typical rate above this would be believable only as a percentage.
_DOUBTFUL_OVER_IMPRESSIONS, _DOUBTFUL_OVER_EVENTS = 0.15, 0.7


def report_figures(reading: Reading, wanted: Wanted) -> Iterator[DayFigures]:
    """A damaged file with a date in its path fails that day alone, after the others have been given."""
    rows, failures = read_report(reading)
    if len(rows):
        days = [day for day in reading.days or rows["day"].unique() if day not in failures and wanted(day)]
        hours = {} if isinstance(reading.source.source, OfflineSource) else _rows_by_hour(rows)
        rows = rows[rows["day"].isin(days)]
        for figures in reported_figures(rows, reading.source.config, reading.source.source):
            yield replace(figures, hours=hours.get(figures.day))
    for day, error in failures.items():
        if wanted(day):
            raise error


def read_report(reading: Reading) -> tuple[pd.DataFrame, dict[date, InputError]]:
    """Each fact once, and the days whose files could not be read."""
    config, source, feed = reading.source.config, reading.source.source, reading.source.feed
    needs = report_needs(config, source, dated=feed.dated)
    request, frames, failures, total = Request(needs, source, whole=True), [], {}, 0

    def tidied(chunk: Chunk, export: str = "", modified: int = 0) -> pd.DataFrame:
        nonlocal total
        if (total := total + chunk.rows.num_rows) > MAX_REPORT_ROWS:
            raise InputError(
                f"{chunk.origin}: over {MAX_REPORT_ROWS:,} rows is too many for a report; sum it by day,"
                " or if it has a row per impression, give `scores` or name its `click` column"
            )
        provenance = {"export": export, "exported": (chunk.day or date.min).toordinal(), "modified": modified}
        return export_frame(chunk, needs, config, source, provenance)

    if isinstance(feed, FileFeed):
        for file in feed.files(reading.partitions):
            try:
                chunks = (Chunk(load(), file.name, file.day) for load in loads(file, request))
                frames += [tidied(chunk, _export_of(file), file.modified) for chunk in chunks]
            except InputError as error:
                if file.day is None or total > MAX_REPORT_ROWS:
                    raise
                failures[file.day + timedelta(source.day_offset)] = error
    else:
        frames = [frame for stream in feed.streams(reading.partitions, request, tidied) for frame in stream()]
    if not (frames := [frame for frame in frames if len(frame)]):
        return pd.DataFrame(), failures
    rows = pd.concat(frames, ignore_index=True)
    if (
        rows.drop_duplicates(["day", "business_line", "model"])["day"].value_counts().max()
        > MAX_GROUPS_PER_DAY
    ):
        raise InputError(
            f"{feed.description} has over {MAX_GROUPS_PER_DAY:,} models on one day; is `model` an id?"
        )
    _settle_percentages(rows, reading)
    figures = [need.role for need in needs.needs if need.kind == "number" and need.role in rows]
    return counted_once(rows, source, figures), failures


def _rows_by_hour(rows: pd.DataFrame) -> dict[date, list[int]]:
    """For the days whose rows have times. One time a day is a stamp, and says nothing of the hours covered."""
    if rows.groupby(["day", "business_line", "model"])["moment"].nunique().max() == 1:
        return {}
    return {
        day: np.bincount(hours.fillna(0).astype(int), minlength=24).tolist()  # midnight alone reads as a date
        for day, hours in rows.groupby("day")["hour"]
        if isinstance(day, date) and hours.notna().any()
    }


def _export_of(file: File) -> str:
    """The files that one job writes are one export, and so are the partitions of a table's day."""
    if PART_FILE.search(file.name) or "=" in file.name.rpartition("/")[0]:
        dates = [value for _, value in file.fields if re.match(r"20\d\d-?\d\d-?\d\d", value)]
        return str([file.day or file.name.rpartition("/")[0].partition("=")[0], *dates])
    return file.name


def _settle_percentages(rows: pd.DataFrame, reading: Reading) -> None:
    """Rates written with no % sign are judged together, so that every file is read on one scale."""
    source, tasks = reading.source.source, reading.source.config.all_tasks
    if isinstance(source, OfflineSource):
        for name in ("auc", "gauc"):
            if name in rows and (
                source.percent or (source.percent is None and rows[f"bare_{name}"].min() > 1)
            ):
                for column in {name, f"{name}_se"} & set(rows):
                    _divide(rows, column)
        return
    bare, scales = {}, []
    for name, task in tasks.items():
        counts = [task.count_name, f"{task.over}s" if task.over else "impressions"]
        if name in rows:  # counts win over a rate, whose scale then does not matter
            unused = rows.reindex(columns=counts).notna().all(axis=1)
            bare[name] = rows[f"bare_{name}"][~unused].dropna()
            if unused.any():  # but they show the scale of the other rates
                scales.append((rows[f"bare_{name}"] * rows[counts[1]] / rows[counts[0]])[unused].median())
    bare = {name: values for name, values in bare.items() if values.any()}
    in_percent = any(values.median() > 1 for values in bare.values()) or any(scale > 10 for scale in scales)
    for name, values in bare.items():
        doubtful = _DOUBTFUL_OVER_EVENTS if tasks[name].over else _DOUBTFUL_OVER_IMPRESSIONS
        if (
            source.percent is None
            and values.median() <= 1
            and (in_percent or values.median() > doubtful or values.max() > 1)
        ):
            raise _ambiguous(source, name, float(values.max()), str(rows["origin"][values.idxmax()]))
        if source.percent or (source.percent is None and in_percent):
            _divide(rows, name)


def _divide(rows: pd.DataFrame, column: str) -> None:
    rows[column] = (rows[f"bare_{column}"] / 100).fillna(rows[column])


def _ambiguous(source: SourceConfig, rate: str, value: float, origin: str) -> InputError:
    return InputError(
        f"{origin}, column {source.columns.get(rate, rate)!r}: {value:g} could be {value:g}% or"
        f" {value * 100:g}%; set percent = true or percent = false"
    )
