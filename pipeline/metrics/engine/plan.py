"""How one task's rows in one group are cut into score ranges, user shards and cells.

A *lane* is one score column's trip through the sort. A *cell* is a set of rows that gets figures: cell 0
holds all scored rows, then come the slice values, then the rows valid for both models of a pair where
that is not simply cell 0. A *view* gives each row at most one cell, so one sort serves every view.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...common.jit import column_of
from .collect import slice_code
from .layout import Group, Layout, Score, TaskLayout
from .survey import Survey

# A range of this size is sorted within the processor's cache, and so are a shard's users summed.
RANGE_ROWS = 1 << 18
SHARD_ROWS = 100_000
# Pieces number ranges times shards, so both grow once there are this many, up to a size that fits in memory.
_MANY_PARTITIONS = 320
_LONG_PARTITION_ROWS = 1 << 22
NO_CELL = -1


class PlanKey(NamedTuple):
    group: Group
    task: str
    counting: bool  # ignores scores: online counts for rows that no lane holds in full


class SliceCells(NamedTuple):
    name: str
    codes: np.ndarray  # ascending
    values: list[str]
    first: int


@dataclass(frozen=True)
class Plan:
    task: TaskLayout
    lanes: tuple[Score, ...]
    edges: tuple[np.ndarray, ...]  # by lane: the scores at which ranges start; a repeat is a heavy tie
    shard_count: int
    slices: tuple[SliceCells, ...]
    pair_cells: dict[tuple[int, int], int]
    cell_count: int
    views: int  # besides the one that puts every row in cell 0
    sampled: tuple[TaskLayout, ...]  # other tasks whose sampling weights these rows
    sampled_space: bool
    dtype: np.dtype  # of records on their way to be ranked
    ranked_dtype: np.dtype


def slice_cells(layout: Layout, values: dict[str, set[str]]) -> tuple[SliceCells, ...]:
    slices, first = [], 1
    for name in layout.slices:
        ordered = sorted(values[name], key=slice_code)
        slices.append(SliceCells(name, np.array([slice_code(value) for value in ordered]), ordered, first))
        first += len(ordered)
    return tuple(slices)


def make_plan(
    layout: Layout,
    task: TaskLayout,
    survey: Survey,
    scored: list[int],
    slices: tuple[SliceCells, ...],
    *,
    sampled_space: bool,
) -> Plan:
    """`scored` picks the task's score columns to measure; with none, the rows are only counted."""
    slices = slices if scored else ()
    cell_count = 1 + sum(len(cells.values) for cells in slices)
    pair_cells = {}
    for pair in combinations(range(len(scored)), 2):
        gaps = any(survey.unscored[scored[lane]] for lane in pair)
        pair_cells[pair] = cell_count if gaps else 0
        cell_count += gaps
    views = len(slices) + (len(scored) - 1) * any(pair_cells.values())
    # A task's own sampling weighs all its negatives alike, which is applied to the sums instead.
    sampled = tuple(other for other in layout.sampled if other.name != task.name and other.event != task.over)
    range_count = -(-survey.usable // range_rows(survey.usable))
    return Plan(
        task,
        tuple(task.scores[index] for index in scored),
        tuple(_edges(survey.samples[index], range_count) for index in scored),
        -(-survey.usable // _partition_rows(survey.usable, SHARD_ROWS)),
        slices,
        pair_cells,
        cell_count,
        views,
        sampled,
        sampled_space,
        *_dtypes(survey.double and bool(scored), survey.weighted or bool(sampled), views),
    )


def range_rows(rows: int) -> int:
    return _partition_rows(rows, RANGE_ROWS)


def _partition_rows(rows: int, best: int) -> int:
    return min(max(best, rows // _MANY_PARTITIONS), _LONG_PARTITION_ROWS)


def _edges(sample: np.ndarray, count: int) -> np.ndarray:
    sample = sample[np.isfinite(sample)] if count > 1 else sample[:0]
    if not len(sample):
        return np.empty(0)
    return np.sort(sample)[np.arange(1, count) * len(sample) // count].astype(np.float64)


@cache
def _dtypes(double: bool, weighted: bool, views: int) -> tuple[np.dtype, np.dtype]:
    fields = [("user", "u8"), *[("weight", "f8")] * weighted, ("score", "f8" if double else "f4")]
    fields += [(f"cell:{view}", "i2") for view in range(1, views + 1)]
    fields += [("label", "u1")]
    ranks = [(f"below:{view}", "f8") for view in range(views + 1)]
    return np.dtype(fields, align=True), np.dtype(fields + ranks, align=True)


def weights_in(records: np.ndarray) -> np.ndarray:
    return records["weight"] if "weight" in (records.dtype.names or ()) else column_of(1.0, len(records))


def cells_in(records: np.ndarray, view: int) -> np.ndarray:
    return records[f"cell:{view}"] if view else column_of(np.int16(0), len(records))


def with_predictions(scores: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """The scores, and in the same type their chances in the unsampled log, which ranking never uses."""
    if not plan.sampled_space or plan.task.kept == 1:
        return scores, scores
    scores = scores.astype(np.float64)
    with np.errstate(all="ignore"):  # scores outside [0, 1] get no calibration anyway
        return scores, scores / (scores + (1 - scores) / plan.task.kept)
