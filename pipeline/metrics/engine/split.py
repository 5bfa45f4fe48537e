"""Stage 3: send each model's rows to their score ranges, and total each range."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numba import njit

from ...common.jit import SCORES, array, column, column_of, kernel
from ...common.user_keys import shards_of
from .blocks import Block, Piece, Subtotal, bundles, join, records_of
from .buffer_pool import BufferPool
from .layout import Group, Layout, RecordFormat, collected_dtype
from .limits import EngineLimits
from .partition import DISCARD, partition_rows
from .sort_plan import ALL_ROWS, NO_SEGMENT, PlanKey, SortPlan
from .task_profile import is_scored, usable_records, weights_of

_STEPS = 2048  # of the table that starts each search: several to a range, and still in the fastest cache
_SEARCH_ROWS, _TOTAL_ROWS = 1024, 256  # rows taken at a time, so that they stay in that cache too
_NO_TIE_RANGES = np.zeros(1, np.int64)


def split(
    layouts: tuple[Layout, ...],
    plans: dict[Group, dict[PlanKey, SortPlan]],
    limits: EngineLimits,
    pool: BufferPool | None,
    key: tuple[Group, RecordFormat],
    pieces: Iterable[Piece],
) -> Iterator[Block | Subtotal]:
    """Subtotals are each model's weight by range, segment and class."""
    group, record_format = key
    for bundle in bundles(pieces, limits.bundle_rows):
        records = records_of(join(bundle), collected_dtype(layouts[group.layout], record_format))
        for plan_key, plan in plans[group].items():
            rows = usable_records(records, record_format, plan.task)[0]
            if len(rows):
                yield from _split_rows(rows, record_format, plan_key, plan, bundle[0].order, pool)


def _split_rows(
    rows: np.ndarray,
    record_format: RecordFormat,
    key: PlanKey,
    plan: SortPlan,
    order: tuple[int, ...],
    pool: BufferPool | None,
) -> Iterator[Block | Subtotal]:
    labels, weights = rows[f"label:{plan.task.event}"].view(np.uint8), weights_of(rows, plan.sampled)
    fields: dict[str, Any] = {"user": rows["user"], "label": labels, "weight": weights}

    def send(model: int, own: dict[str, Any], partitions: np.ndarray, count: int) -> list[Block]:
        return partition_rows(
            plan.dtype, fields | own, partitions, count, lambda at: (key, model, at), order, pool
        )

    if key.online_only:  # nothing to rank, so these go straight to their users' shards
        yield from send(0, {"score": 0}, shards_of(rows["user"], plan.shard_count), plan.shard_count)
        return
    slices = [
        (_locate(codes, _NO_TIE_RANGES, rows[f"slice:{name}"]) + (first - 1)).astype(np.int16)
        for name, codes, _, first in plan.slices
    ]
    scored = [is_scored(rows, record_format, score) for score in plan.scores]
    for model, edges in enumerate(plan.edges):
        scores = rows[f"score:{plan.scores[model].column}"]
        ranges = _locate(edges, _tie_ranges(edges), scores)
        if (valid := scored[model]) is not None:
            ranges[~valid] = DISCARD
        slicings = slices + _pair_slicings(plan, model, scored)
        totals = np.zeros((len(edges) + 1, plan.segment_count, 2))
        for segments in (np.int16(ALL_ROWS), *slicings):
            _add_totals(ranges, column_of(segments, len(rows)), labels, column_of(weights, len(rows)), totals)
        if totals.any():
            yield Subtotal((key, model), totals)
            own = {f"segment:{slicing}": segments for slicing, segments in enumerate(slicings, start=1)}
            yield from send(model, own | {"score": scores}, ranges, len(edges) + 1)


def _pair_slicings(plan: SortPlan, model: int, scored: list[np.ndarray | None]) -> list[Any]:
    """For each other model, the segment of the rows that it has scored too."""
    if not any(plan.pair_segments.values()):
        return []
    slicings = []
    for other, valid in enumerate(scored):
        if other != model:
            segment = np.int16(plan.pair_segments[min(model, other), max(model, other)] or NO_SEGMENT)
            slicings.append(segment if valid is None else np.where(valid, segment, np.int16(NO_SEGMENT)))
    return slicings


def _tie_ranges(edges: np.ndarray) -> np.ndarray:
    """For each range, how many lie between repeats of its lower edge, and share the rows at that score."""
    if not len(edges):
        return _NO_TIE_RANGES
    return np.append(0, np.searchsorted(edges, edges, "right") - np.searchsorted(edges, edges, "left") - 1)


@njit(inline="always")
def _step_of(value: float, low: float, scale: float) -> np.uint32:
    step = (value - low) * scale
    return np.uint32(min(step if step > 0 else 0.0, _STEPS))  # NaN, too, gives 0


@kernel(array("float64"), array("int64"), SCORES)
def _locate(edges: np.ndarray, tie_ranges: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many edges each value has reached. Values in a heavy tie are spread evenly over its ranges."""
    places = np.zeros(len(values), np.int32)
    if not len(edges):
        return places
    # A table of equal steps leaves only the edges within one step to search, usually one.
    low, scale = edges[0], _STEPS / (edges[-1] - edges[0])
    scale = scale if np.isfinite(scale) else 0.0
    passed = np.zeros(_STEPS + 2, np.uint32)
    for edge in edges:
        passed[_step_of(edge, low, scale) + np.uint32(1)] += 1
    span = 1  # a power of two above the most edges in any one step
    for step in range(_STEPS + 2):
        while span <= passed[step]:
            span *= 2
    for step in range(_STEPS):
        passed[step + 1] += passed[step]
    padded = np.full(len(edges) + span, np.inf)
    padded[: len(edges)] = edges
    # One round of the binary search for many rows at a time: no branch to guess, and no load to wait for.
    for start in range(0, len(values), _SEARCH_ROWS):
        chunk, found = values[start : start + _SEARCH_ROWS], places[start : start + _SEARCH_ROWS]
        for row in range(len(chunk)):
            found[row] = passed[_step_of(chunk[row], low, scale)]
        half = span // 2
        while half:
            for row in range(len(chunk)):
                found[row] += half * (padded[np.uint64(found[row] + half - 1)] <= chunk[row])
            half //= 2
    if tie_ranges.any():
        share = 1 / len(values)
        for row in range(len(values)):
            place = min(places[row], len(edges))  # an infinite value passes the padding too
            tied = (tie_ranges[place] > 0) & (padded[place - 1] == values[row])
            places[row] -= tied * (1 + int(row * share * tie_ranges[place]))
    return places


@kernel(array("int32"), column("int16"), column("uint8"), column("float64"), array("float64", 3))
def _add_totals(
    ranges: np.ndarray, segments: np.ndarray, labels: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> None:
    # Finding some places first, and then adding there, is three times as fast as doing both at once.
    flat, places = totals.reshape(-1), np.empty(_TOTAL_ROWS, np.int64)
    for start in range(0, len(ranges), len(places)):
        count = min(len(places), len(ranges) - start)
        for index in range(count):
            row = np.uint64(start + index)
            place = (ranges[row] * totals.shape[1] + segments[row]) * 2 + labels[row]
            places[index] = -1 if segments[row] < 0 else place
        for index in range(count):
            if places[index] >= 0:
                flat[np.uint64(places[index])] += weights[np.uint64(start + index)]
