"""Stage 2: count each task's good and bad rows, and sample its scores, so that the sort can be planned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .blocks import Piece, Subtotal, bundles, join, records_of
from .layout import BLANK, Group, Layout, RecordFormat, Score, TaskLayout, collected_dtype
from .limits import EngineLimits

_SAMPLES_PER_RANGE = 256  # so that ranges differ in size by about 6%
_BUNDLES_PER_RANGE = 4  # short bundles stay in the cache, and a long piece needs no copy


@dataclass(frozen=True)
class TaskProfile:
    """One task in one group."""

    all_rows: int  # of the whole group
    undecided: int  # with a blank for the event that the task is counted over
    rows: int  # the task's rows, good or bad
    blank_labels: int
    bad_weights: int
    usable: int  # with a label and a weight
    unscored: np.ndarray  # of the usable, by score column
    samples: list[np.ndarray]  # by score column
    impressions: float  # of the whole group
    double: bool  # some scores are float64
    weighted: bool
    has_users: bool

    def excluded(self, score_index: int) -> int:
        """The rows that a score column's metrics leave out."""
        return self.rows - self.usable + int(self.unscored[score_index])

    def __add__(self, other: "TaskProfile") -> "TaskProfile":
        return TaskProfile(
            self.all_rows + other.all_rows,
            self.undecided + other.undecided,
            self.rows + other.rows,
            self.blank_labels + other.blank_labels,
            self.bad_weights + other.bad_weights,
            self.usable + other.usable,
            self.unscored + other.unscored,
            [np.concatenate(both) for both in zip(self.samples, other.samples, strict=True)],
            self.impressions + other.impressions,
            self.double or other.double,
            self.weighted or other.weighted,
            self.has_users or other.has_users,
        )


def usable_records(
    records: np.ndarray, record_format: RecordFormat, task: TaskLayout
) -> tuple[np.ndarray, int, int]:
    """The task's usable records, and how many others had a blank label or a bad weight."""
    blank_labels = bad_weights = 0
    if task.over:
        records = _keep(records, records[f"label:{task.over}"] == 1)
    if "weight" in record_format.flawed:
        weights = records["weight"]
        records = _keep(records, np.isfinite(weights) & (weights > 0))
        bad_weights = int(np.count_nonzero(weights)) - len(records)  # zero is neither good nor bad
    if f"label:{task.event}" in record_format.flawed:
        labelled = _keep(records, records[f"label:{task.event}"] != BLANK)
        records, blank_labels = labelled, len(records) - len(labelled)
    return records, blank_labels, bad_weights


def is_scored(records: np.ndarray, record_format: RecordFormat, score: Score) -> np.ndarray | None:
    """None when every record is."""
    name = f"score:{score.column}"
    return np.isfinite(records[name]) if name in record_format.flawed else None


def _keep(records: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return records if wanted.all() else records.take(np.flatnonzero(wanted))


def weights_of(records: np.ndarray, sampled: Iterable[TaskLayout]) -> np.ndarray | float:
    """Row weights, raised to make up for the negatives that the `sampled` tasks dropped."""
    weights = records["weight"] if "weight" in (records.dtype.names or ()) else 1.0
    for task in sampled:
        thinned = records[f"label:{task.event}"] == 0
        if task.over:
            thinned &= records[f"label:{task.over}"] == 1
        weights = weights * np.where(thinned, 1 / task.sampling_rate, 1.0)
    return weights


def profile_tasks(
    layouts: tuple[Layout, ...],
    tasks: dict[int, list[TaskLayout]],
    group_rows: dict[Group, int],
    limits: EngineLimits,
    key: tuple[Group, RecordFormat],
    pieces: Iterable[Piece],
) -> Iterator[Subtotal]:
    group, record_format = key
    layout = layouts[group.layout]
    range_rows = limits.rows_per_range(group_rows[group])
    # Odd, so as not to fall in step with the positions on a page.
    stride = (range_rows // _SAMPLES_PER_RANGE) | 1
    for bundle in bundles(pieces, min(range_rows // _BUNDLES_PER_RANGE, limits.bundle_rows)):
        records = records_of(join(bundle), collected_dtype(layout, record_format))
        weights = weights_of(records, layout.sampled)
        if isinstance(weights, np.ndarray):
            impressions = float(weights.sum(where=np.isfinite(weights) & (weights > 0)))
        else:
            impressions = len(records)
        for task in tasks[group.layout]:
            usable, blank_labels, bad_weights = usable_records(records, record_format, task)
            over = f"label:{task.over}"
            scored = [is_scored(usable, record_format, score) for score in task.scores]
            yield Subtotal(
                (group, task.name),
                TaskProfile(
                    len(records),
                    int(np.count_nonzero(records[over] == BLANK)) if over in record_format.flawed else 0,
                    len(usable) + blank_labels + bad_weights,
                    blank_labels,
                    bad_weights,
                    len(usable),
                    np.array([0 if valid is None else np.count_nonzero(~valid) for valid in scored]),
                    [usable[f"score:{score.column}"][::stride].copy() for score in task.scores],
                    impressions,
                    record_format.double,
                    record_format.weighted,
                    record_format.some_named
                    and (not record_format.some_unnamed or bool(records["named"].any())),
                ),
            )
