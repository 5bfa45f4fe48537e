"""How one task's rows in one group are cut into score ranges, user shards and segments.

Segment 0 holds all of a model's scored rows. Then come the slice values, and then, for each pair of models
that have not both scored every row, the rows that they have in common. Slicing 0 puts every row in segment 0.
Each slice, and each partner in such a pair, is one more slicing, and one sort serves them all.
"""

import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ...common.jit import column_of
from .collect import slice_code
from .layout import Group, Layout, Score, TaskLayout
from .limits import EngineLimits
from .task_profile import TaskProfile

ALL_ROWS, NO_SEGMENT = 0, -1


class PlanKey(NamedTuple):
    group: Group
    task: str
    online_only: bool  # ignores scores, for the online counts of rows that no model has scored in full


class SliceSegments(NamedTuple):
    name: str
    codes: np.ndarray  # of its values, ascending
    values: list[str]
    first: int  # the segment of the first value


@dataclass(frozen=True)
class SortPlan:
    """The stages know a model by its place in `scores`."""

    task: TaskLayout
    scores: tuple[Score, ...]
    edges: tuple[np.ndarray, ...]  # by model: the scores at which ranges start; a repeat is a heavy tie
    shard_count: int
    bundle_rows: int
    slices: tuple[SliceSegments, ...]
    pair_segments: dict[tuple[int, int], int]
    segment_count: int
    slicing_count: int
    sampled: tuple[TaskLayout, ...]  # other tasks whose sampling weights these rows
    sampled_space: bool
    dtype: np.dtype  # of records on their way to be ranked
    ranked_dtype: np.dtype


def slice_segments(layout: Layout, values: dict[str, set[str]]) -> tuple[SliceSegments, ...]:
    slices, first = [], 1
    for name in layout.slices:
        ordered = sorted(values[name], key=slice_code)
        slices.append(SliceSegments(name, np.array([slice_code(value) for value in ordered]), ordered, first))
        first += len(ordered)
    return tuple(slices)


def make_plan(
    layout: Layout,
    task: TaskLayout,
    profile: TaskProfile,
    limits: EngineLimits,
    scored: list[int],
    slices: tuple[SliceSegments, ...],
    *,
    sampled_space: bool,
) -> SortPlan:
    """`scored` picks the task's score columns to rank; with none, the rows are only counted."""
    segment_count = 1 + sum(len(each.values) for each in slices)
    pair_segments = {}
    for pair in combinations(range(len(scored)), 2):
        has_gaps = any(profile.unscored[scored[model]] for model in pair)
        pair_segments[pair] = segment_count if has_gaps else ALL_ROWS
        segment_count += has_gaps
    slicing_count = 1 + len(slices) + (len(scored) - 1) * any(pair_segments.values())
    # A task's own sampling weighs all its negatives alike, which is applied to the sums instead.
    sampled = tuple(other for other in layout.sampled if other.name != task.name and other.event != task.over)
    rows = profile.usable
    range_count = math.ceil(rows / limits.rows_per_range(rows))
    return SortPlan(
        task,
        tuple(task.scores[index] for index in scored),
        tuple(_edges(profile.samples[index], range_count) for index in scored),
        math.ceil(rows / limits.rows_per_shard(rows)),
        limits.bundle_rows,
        slices,
        pair_segments,
        segment_count,
        slicing_count,
        sampled,
        sampled_space,
        *_dtypes(profile.double and bool(scored), profile.weighted or bool(sampled), slicing_count),
    )


def _edges(sample: np.ndarray, count: int) -> np.ndarray:
    """The sample's quantiles, which cut the rows into `count` ranges of about equal size."""
    sample = sample[np.isfinite(sample)] if count > 1 else sample[:0]
    if not len(sample):
        return np.empty(0)
    return np.sort(sample)[np.arange(1, count) * len(sample) // count].astype(np.float64)


@cache
def _dtypes(double: bool, weighted: bool, slicing_count: int) -> tuple[np.dtype, np.dtype]:
    fields = [("user", "u8"), *[("weight", "f8")] * weighted, ("score", "f8" if double else "f4")]
    fields += [(f"segment:{slicing}", "i2") for slicing in range(1, slicing_count)]
    fields += [("label", "u1")]
    placements = [(f"placement:{slicing}", "f8") for slicing in range(slicing_count)]
    return np.dtype(fields, align=True), np.dtype(fields + placements, align=True)


def weights_in(records: np.ndarray) -> np.ndarray:
    return records["weight"] if "weight" in (records.dtype.names or ()) else column_of(1.0, len(records))


def segments_in(records: np.ndarray, slicing: int) -> np.ndarray:
    return records[f"segment:{slicing}"] if slicing else column_of(np.int16(ALL_ROWS), len(records))


def with_predictions(scores: np.ndarray, plan: SortPlan) -> tuple[np.ndarray, np.ndarray]:
    """The scores, and the chances that they stand for in the unsampled log, both in one type.

    A model that predicts p with a share w of the negatives means p / (p + (1 - p) / w) (He et al. 2014).
    """
    if not plan.sampled_space or plan.task.sampling_rate == 1:
        return scores, scores
    scores = scores.astype(np.float64)
    with np.errstate(all="ignore"):  # scores outside [0, 1] get no calibration anyway
        return scores, scores / (scores + (1 - scores) / plan.task.sampling_rate)
