"""Stage 1: turn batches into fixed-width records, dealt into groups."""

from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa

from ..batches import Batch, Part
from .census import Census, Example
from .layout import BLANK, Form, Group, Layout, collected_dtype
from .shuffle import Note, Parcel, deal
from .user_keys import user_keys

_MOST_PILES = 1 << 16


@lru_cache(maxsize=1 << 14)
def slice_code(value: str) -> float:
    """A number for a slice value on which threads and executors agree without talking."""
    return float(int.from_bytes(blake2b(value.encode(), digest_size=8).digest()) >> 11)


def collect_part(layouts: tuple[Layout, ...], index: int, part: Part) -> Iterator[Parcel | Note]:
    """The one note, under the key `Census`, is what was learnt about the input."""
    census = Census()
    for number, batch in enumerate(part()):
        yield from _collect(batch, layouts, (index, number), census)
    yield Note(Census, census)


def _collect(
    batch: Batch, layouts: tuple[Layout, ...], order: tuple[int, int], census: Census
) -> Iterator[Parcel]:
    rows = batch.rows
    if not rows.num_rows:
        return
    names = set(rows.schema.names)
    _count_days(rows, census)
    census.columns |= names
    users = user_keys(rows["user"] if "user" in names else None, rows.num_rows, order[0] << 32 | order[1])
    for index, layout in enumerate(layouts):
        if layout.model_column and layout.model_column not in names:
            continue  # every scored task has a model column of its own
        scores = [rows[name] for column in layout.score_columns if (name := f"score:{column}") in names]
        form = Form(any(score.type != pa.float32() for score in scores), "weight" in names)
        records = np.empty(rows.num_rows, collected_dtype(layout, form))
        records["user"], records["named"] = users
        piles, labels = _piles(rows, layout)
        faults = _fill(records, rows, layout, census)
        used, starts, words = deal(records, piles, labels.shape[0])
        groups = {pile: Group(index, *label) for pile, label in zip(used, labels[used].tolist(), strict=True)}
        census.count_groups([groups[pile] for pile in used], np.diff(starts).tolist())
        for name, faulty in faults.items():
            at_fault, first = np.unique(piles[faulty], return_index=True)
            for pile, row in zip(at_fault.tolist(), faulty[first].tolist(), strict=True):
                if (groups[pile], name) not in census.examples:
                    census.examples[groups[pile], name] = Example(batch.origin, rows[name][row].as_py())
        yield Parcel([(group, form) for group in groups.values()], starts, order, words)


def _parts_of(names: Any) -> tuple[np.ndarray, np.ndarray]:
    """A dictionary column's indices and values."""
    return names.indices.to_numpy(), np.array(names.dictionary.to_pylist(), object)


def _count_days(rows: pa.RecordBatch, census: Census) -> None:
    indices, days = _parts_of(rows["day"])
    timed = "hour" in rows.schema.names
    slots = rows["hour"].to_numpy() if timed else np.zeros(1, np.int8)
    if len(days) > 1:
        slots = indices.astype(np.int32) * 24 + slots
    counts = np.bincount(slots, minlength=24 * len(days)).reshape(-1, 24)
    if len(slots) == 1:
        counts *= rows.num_rows
    for index in np.flatnonzero(counts.any(axis=1)):
        census.count_day(days[index], counts[index], timed=timed)


def _piles(rows: pa.RecordBatch, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row's day, line and model, and those three for each number."""
    piles = np.zeros(rows.num_rows, np.int32)
    labels = np.empty((1, 0), object)
    for name in ("day", "business_line", layout.model_column):
        indices, values = _parts_of(rows[name]) if name else (piles, np.array([""], object))
        combinations = np.arange(min(len(labels) * len(values), _MOST_PILES + 1))
        if len(combinations) > _MOST_PILES:
            combinations, piles = np.unique(
                piles.astype(np.int64) * len(values) + indices, return_inverse=True
            )
            piles = piles.astype(np.int32)
        elif len(values) > 1:
            piles *= len(values)
            piles += indices
        labels = np.column_stack([labels[combinations // len(values)], values[combinations % len(values)]])
    return piles, labels


def _fill(records: np.ndarray, rows: pa.RecordBatch, layout: Layout, census: Census) -> dict[str, np.ndarray]:
    """Copy the columns in. Gives the bad rows of each column that has any."""
    faults = {}
    for name in records.dtype.names or ():
        kind, _, suffix = name.partition(":")
        if kind in ("score", "label") and name not in rows.schema.names:
            records[name] = np.nan if kind == "score" else BLANK
        elif kind in ("score", "weight"):
            records[name] = values = rows[name].to_numpy(zero_copy_only=False)
            good = np.isfinite(values) if kind == "score" else np.isfinite(values) & (values >= 0)
            if not good.all():
                faults[name] = np.flatnonzero(~good)
        elif kind == "slice":
            indices, values = _parts_of(rows[name])
            used = np.flatnonzero(np.bincount(indices))
            census.add_slice_values(suffix, values[used])
            codes = np.zeros(len(values))
            codes[used] = [slice_code(value) for value in values[used]]
            records[name] = codes[indices]
        elif kind == "label":
            labels = rows[name]
            if labels.null_count:
                labels = labels.fill_null(pa.scalar(BLANK, pa.int8()))
                faults[name] = np.flatnonzero(labels.to_numpy() == BLANK)
            records[name] = labels.to_numpy()
    for task in layout.tasks:
        # Logs often leave the conversion blank where there was no click to convert.
        if task.over and f"label:{task.event}" in faults:
            blank = faults[f"label:{task.event}"]
            records[f"label:{task.event}"][blank[records[f"label:{task.over}"][blank] == 0]] = 0
    return faults
