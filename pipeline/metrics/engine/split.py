"""Stage 3: deal each lane's rows into score ranges, and total each range."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numba import njit

from ...common.jit import SCORES, array, column, column_of, kernel
from ...common.user_keys import shards_of
from .dealing import deal
from .layout import Form, Group, Layout, collected_dtype
from .plan import NO_CELL, Plan, PlanKey
from .shuffle import BLOCK_ROWS, Note, Parcel, Piece, bundles, join, records_of
from .survey import is_scored, select, weights_of

_STEPS = 2048
_NO_SPARES = np.zeros(1, np.int64)


def split(
    layouts: tuple[Layout, ...],
    plans: dict[Group, dict[PlanKey, Plan]],
    key: tuple[Group, Form],
    pieces: Iterable[Piece],
) -> Iterator[Parcel | Note]:
    """Notes are each lane's weight by range, cell and class."""
    group, form = key
    for bundle in bundles(pieces, BLOCK_ROWS):
        block = records_of(join(bundle), collected_dtype(layouts[group.layout], form))
        for plan_key, plan in plans[group].items():
            rows = select(block, form, plan.task)[0]
            if len(rows):
                yield from _split_rows(rows, form, plan_key, plan, bundle[0].order)


def _split_rows(
    rows: np.ndarray, form: Form, key: PlanKey, plan: Plan, order: tuple[int, ...]
) -> Iterator[Parcel | Note]:
    labels, weights = rows[f"label:{plan.task.event}"].view(np.uint8), weights_of(rows, plan.sampled)
    fields: dict[str, Any] = {"user": rows["user"], "label": labels, "weight": weights}
    if key.counting:
        # Nothing to rank, so these go straight to their users' shards.
        shards = shards_of(rows["user"], plan.shard_count)
        unscored = fields | {"score": 0}
        yield from deal(plan.dtype, unscored, shards, plan.shard_count, lambda shard: (key, 0, shard), order)
    slices = [
        (_locate(cells.codes, _NO_SPARES, rows[f"slice:{cells.name}"]) + (cells.first - 1)).astype(np.int16)
        for cells in plan.slices
    ]
    scored = [is_scored(rows, form, score) for score in plan.lanes]
    for lane, edges in enumerate(plan.edges):
        scores = rows[f"score:{plan.lanes[lane].column}"]
        ranges = _locate(edges, _spares(edges), scores)
        if (valid := scored[lane]) is not None:
            ranges[~valid] = -1
        views = slices + _pair_views(plan, lane, scored)
        totals = np.zeros((len(edges) + 1, plan.cell_count, 2))
        for cells in (np.int16(0), *views):
            _add_totals(ranges, column_of(cells, len(rows)), labels, column_of(weights, len(rows)), totals)
        if totals.any():
            yield Note((key, lane), totals)
            own = {"score": scores} | {f"cell:{view}": cells for view, cells in enumerate(views, start=1)}
            yield from deal(
                plan.dtype, fields | own, ranges, len(edges) + 1, lambda at, lane=lane: (key, lane, at), order
            )


def _pair_views(plan: Plan, lane: int, scored: list[np.ndarray | None]) -> list[Any]:
    """For each other lane, the cell of the rows that it has scored too."""
    if not any(plan.pair_cells.values()):
        return []
    views = []
    for other, valid in enumerate(scored):
        if other != lane:
            cell = np.int16(plan.pair_cells[min(lane, other), max(lane, other)] or NO_CELL)
            views.append(cell if valid is None else np.where(valid, cell, np.int16(NO_CELL)))
    return views


def _spares(edges: np.ndarray) -> np.ndarray:
    """For each range, how many empty ones lie just below it, between repeats of its lower edge."""
    if not len(edges):
        return _NO_SPARES
    return np.append(0, np.searchsorted(edges, edges, "right") - np.searchsorted(edges, edges, "left") - 1)


@njit(inline="always")
def _step_of(value: float, low: float, scale: float) -> np.uint32:
    step = (value - low) * scale
    return np.uint32(min(step if step > 0 else 0.0, _STEPS))  # NaN, too, gives 0


@kernel(array("float64"), array("int64"), SCORES)
def _locate(edges: np.ndarray, spares: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many edges each value has reached. A heavy tie is spread over the spare ranges that it left."""
    places = np.zeros(len(values), np.int32)
    if not len(edges):
        return places
    # A table of equal steps leaves only the edges within one step to search, usually one.
    low, scale = edges[0], _STEPS / (edges[-1] - edges[0])
    scale = scale if np.isfinite(scale) else 0.0
    passed = np.zeros(_STEPS + 2, np.uint32)
    for edge in edges:
        passed[_step_of(edge, low, scale) + np.uint32(1)] += 1
    reach = 1
    for step in range(_STEPS + 2):
        while reach <= passed[step]:
            reach *= 2
    for step in range(_STEPS):
        passed[step + 1] += passed[step]
    padded = np.full(len(edges) + reach, np.inf)
    any_ties = False  # NumPy's `any` and `max` would make Numba import SciPy as it loads this
    for index in range(len(edges)):
        padded[index] = edges[index]
        any_ties |= index > 0 and edges[index] == edges[index - 1]
    # One round of the binary search for many rows at a time: no branch to guess, and no load to wait for.
    for start in range(0, len(values), 1024):
        chunk, found = values[start : start + 1024], places[start : start + 1024]
        for row in range(len(chunk)):
            found[row] = passed[_step_of(chunk[row], low, scale)]
        half = reach // 2
        while half:
            for row in range(len(chunk)):
                found[row] += half * (padded[np.uint64(found[row] + half - 1)] <= chunk[row])
            half //= 2
    if any_ties:
        share = 1 / len(values)
        for row in range(len(values)):
            place = min(places[row], len(edges))  # an infinite value passes the padding too
            tied = (spares[place] > 0) & (padded[place - 1] == values[row])
            places[row] -= tied * (1 + int(row * share * spares[place]))
    return places


@kernel(array("int32"), column("int16"), column("uint8"), column("float64"), array("float64", 3))
def _add_totals(
    ranges: np.ndarray, cells: np.ndarray, labels: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> None:
    # Finding some places first, and then adding there, is three times as fast as doing both at once.
    flat, places = totals.reshape(-1), np.empty(256, np.int64)
    for start in range(0, len(ranges), len(places)):
        count = min(len(places), len(ranges) - start)
        for index in range(count):
            row = np.uint64(start + index)
            place = (ranges[row] * totals.shape[1] + cells[row]) * 2 + labels[row]
            places[index] = -1 if cells[row] < 0 else place
        for index in range(count):
            if places[index] >= 0:
                flat[np.uint64(places[index])] += weights[np.uint64(start + index)]
