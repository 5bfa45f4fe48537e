"""Stage 3: deal each lane's rows into score ranges, and total each range."""

from collections.abc import Iterable, Iterator

import numpy as np

from .jit import array, column, kernel
from .layout import Form, Group, Layout
from .plan import NO_CELL, Plan, PlanKey, weights_in
from .shuffle import Note, Parcel, Piece, deal
from .survey import blocks_of, keep, select, weights_of
from .user_keys import shards_of

_NO_SPARES = np.zeros(1, np.int64)


def split(
    layouts: tuple[Layout, ...],
    plans: dict[Group, dict[PlanKey, Plan]],
    key: tuple[Group, Form],
    pieces: Iterable[Piece],
) -> Iterator[Parcel | Note]:
    """Notes are each lane's weight by range, cell and class."""
    group, form = key
    for order, block in blocks_of(layouts[group.layout], form, pieces):
        for plan_key, plan in plans[group].items():
            rows = select(block, plan.task)[0]
            if not len(rows):
                continue
            records = _records(rows, plan)
            if plan_key.counting:
                # Nothing to rank, so these go straight to their users' shards.
                used, starts, words = deal(
                    records, shards_of(records["user"], plan.shard_count), plan.shard_count
                )
                yield Parcel([(plan_key, 0, shard) for shard in used], starts, order, words)
            for lane, edges in enumerate(plan.edges):
                scored = _scored(records, rows, plan, lane)
                if not len(scored):
                    continue
                ranges = _locate(edges, _spares(edges), scored["score"].astype(np.float64))
                totals = np.zeros((len(edges) + 1, plan.cell_count, 2))
                _add_totals(ranges, scored["cells"], scored["label"], weights_in(scored), totals)
                yield Note((plan_key, lane), totals)
                used, starts, words = deal(scored, ranges, len(edges) + 1)
                yield Parcel([(plan_key, lane, index) for index in used], starts, order, words)


def _records(rows: np.ndarray, plan: Plan) -> np.ndarray:
    """The fields that all lanes share."""
    records = np.zeros(len(rows), plan.dtype)
    records["user"], records["named"] = rows["user"], rows["named"]
    records["label"] = rows[f"label:{plan.task.event}"]
    if "weight" in (plan.dtype.names or ()):
        records["weight"] = weights_of(rows, plan.sampled)
    for view, cells in enumerate(plan.slices, start=1):
        records["cells"][:, view] = _locate(cells.codes, _NO_SPARES, rows[f"slice:{cells.name}"]) + (
            cells.first - 1
        )
    return records


def _scored(records: np.ndarray, rows: np.ndarray, plan: Plan, lane: int) -> np.ndarray:
    if len(plan.lanes) > 1 and not len(plan.edges[lane]):
        records = (
            records.copy()
        )  # with one range they travel as they are, and the next lane would write on them
    records["score"] = scores = rows[f"score:{plan.lanes[lane].column}"]
    if any(plan.pair_cells.values()):
        others = [other for other in range(len(plan.lanes)) if other != lane]
        for view, other in enumerate(others, start=1 + len(plan.slices)):
            cell = plan.pair_cells[min(lane, other), max(lane, other)] or NO_CELL
            valid = np.isfinite(rows[f"score:{plan.lanes[other].column}"])
            records["cells"][:, view] = np.where(valid, cell, NO_CELL)
    return keep(records, np.isfinite(scores))


def _spares(edges: np.ndarray) -> np.ndarray:
    """For each range, how many empty ones lie just below it, between repeats of its lower edge."""
    if not len(edges):
        return _NO_SPARES
    return np.append(0, np.searchsorted(edges, edges, "right") - np.searchsorted(edges, edges, "left") - 1)


@kernel(array("float64"), array("int64"), column("float64"))
def _locate(edges: np.ndarray, spares: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many edges each value has reached. A heavy tie is spread over the spare ranges that it left."""
    places = np.zeros(len(values), np.int32)
    size = 1
    while size <= len(edges):
        size *= 2
    padded = np.full(size, np.inf)
    for index in range(len(edges)):
        padded[index] = edges[index]
    # One step of the binary search for many rows at a time: no branch to guess, and no load to wait for.
    for start in range(0, len(values), 1024):
        chunk, found = values[start : start + 1024], places[start : start + 1024]
        step = size // 2
        while step:
            for row in range(len(chunk)):
                found[row] += step * (padded[np.uint64(found[row] + step - 1)] <= chunk[row])
            step //= 2
    if spares.any():
        share = 1 / len(values)
        for row in range(len(values)):
            place = places[row]
            tied = (spares[place] > 0) & (padded[place - 1] == values[row])
            places[row] -= tied * (1 + int(row * share * spares[place]))
    return places


@kernel(array("int32"), column("int16", 2), column("uint8"), column("float64"), array("float64", 3))
def _add_totals(
    ranges: np.ndarray, cells: np.ndarray, labels: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> None:
    for view in range(cells.shape[1]):
        for row in range(len(ranges)):
            if cells[row, view] >= 0:
                totals[np.uint32(ranges[row]), cells[row, view], labels[row]] += weights[row]
