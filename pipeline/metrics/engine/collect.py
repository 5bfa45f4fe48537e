"""Stage 1: turn batches into fixed-width records, dealt into groups."""

from collections.abc import Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa

from ...common.batches import Batch, Part
from ...common.user_keys import user_keys
from .census import CENSUS, Census, Example
from .dealing import deal
from .layout import BLANK, Form, Group, Layout, collected_dtype
from .shuffle import Note, Parcel

_MOST_PILES = 1 << 16


@lru_cache(maxsize=1 << 14)
def slice_code(value: str) -> float:
    """A number for a slice value on which threads and executors agree without talking."""
    return float(int.from_bytes(blake2b(value.encode(), digest_size=8).digest()) >> 11)


def collect_part(layouts: tuple[Layout, ...], index: int, part: Part) -> Iterator[Parcel | Note]:
    """The one note is what was learnt about the input."""
    census = Census()
    for number, batch in enumerate(part()):
        census.tallies.update(batch.tallies)
        yield from _collect(batch, layouts, (index, number), census)
    yield Note(CENSUS, census)


def _collect(
    batch: Batch, layouts: tuple[Layout, ...], order: tuple[int, int], census: Census
) -> Iterator[Parcel]:
    rows = batch.rows
    if not rows.num_rows:
        return
    names = set(rows.schema.names)
    _count_days(rows, census)
    census.columns |= names
    users, named = user_keys(
        rows["user"] if "user" in names else None, rows.num_rows, order[0] << 32 | order[1]
    )
    for index, layout in enumerate(layouts):
        # A layout's model column is absent where every scored task has one of its own.
        if not layout.model_column or layout.model_column in names:
            yield from _deal_groups(batch, index, layout, users, named, order, census)


def _deal_groups(
    batch: Batch,
    index: int,
    layout: Layout,
    users: np.ndarray,
    named: np.ndarray | bool,
    order: tuple[int, int],
    census: Census,
) -> list[Parcel]:
    fields = _fields(batch.rows, layout, census)
    faults = _faults(fields)
    double = any(fields[f"score:{column}"].dtype != np.float32 for column in layout.score_columns)
    form = Form(double, "weight" in fields, bool(np.any(named)), not np.all(named), tuple(faults))
    piles, labels = _piles(batch.rows, layout)

    def key_of(pile: int) -> tuple[Group, Form]:
        return Group(index, *labels[pile].tolist()), form

    fields |= {"user": users, "named": named}
    parcels = deal(collected_dtype(layout, form), fields, piles, len(labels), key_of, order, apart=True)
    for parcel in parcels:
        census.count_groups([group for group, _ in parcel.keys], np.diff(parcel.starts).tolist())
    for name, faulty in faults.items():
        at_fault, first = np.unique(piles[faulty], return_index=True)
        for pile, row in zip(at_fault.tolist(), faulty[first].tolist(), strict=True):
            if (where := (key_of(pile)[0], name)) not in census.examples:
                census.examples[where] = Example(batch.origin, _fault(batch.rows[name][row].as_py()))
    return parcels


def _fault(value: float | None) -> str:
    if value is None or np.isnan(value):
        return "a blank"
    return "an infinite number" if np.isinf(value) else "a negative number"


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


def _fields(rows: pa.RecordBatch, layout: Layout, census: Census) -> dict[str, Any]:
    """The layout's columns as arrays. One that the batch lacks is a blank constant."""
    found = set(rows.schema.names)
    fields: dict[str, Any] = {"weight": rows["weight"].to_numpy(False)} if "weight" in found else {}
    for column in layout.score_columns:
        name = f"score:{column}"
        fields[name] = rows[name].to_numpy(False) if name in found else np.float32("nan")
    for event in layout.events:
        name = f"label:{event}"
        if name in found:
            labels = (
                rows[name].fill_null(pa.scalar(BLANK, pa.int8())) if rows[name].null_count else rows[name]
            )
            fields[name] = labels.to_numpy()
        else:
            fields[name] = np.int8(BLANK)
    for task in layout.tasks:
        name = f"label:{task.event}"
        # Logs often leave the conversion blank where there was no click to convert.
        if task.over and name in found and rows[name].null_count:
            fields[name] = np.where(
                (fields[name] == BLANK) & (fields[f"label:{task.over}"] == 0), 0, fields[name]
            )
    for name in layout.slices:
        indices, values = _parts_of(rows[f"slice:{name}"])
        used = np.flatnonzero(np.bincount(indices))
        census.add_slice_values(name, values[used])
        codes = np.zeros(len(values))
        codes[used] = [slice_code(value) for value in values[used]]
        fields[f"slice:{name}"] = codes.take(indices)
    return fields


def _faults(fields: dict[str, Any]) -> dict[str, np.ndarray]:
    """The bad rows of each field that is not wholly usable: none if it is absent or merely weighs zero."""
    faults = {}
    for name, values in fields.items():
        if name.startswith("slice:"):
            continue
        good = values != BLANK if name.startswith("label:") else np.isfinite(values)
        if name == "weight":
            good &= values > 0
        if not good.all():
            bad = ~good & (values != 0)
            faults[name] = np.flatnonzero(bad) if bad.ndim else np.empty(0, np.intp)
    return faults
