"""Stage 2: count each task's good and bad rows, and sample its scores, so that the sort can be planned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .layout import BLANK, Form, Group, Layout, Score, TaskLayout, collected_dtype
from .shuffle import Note, Piece, bundles, join, records_of

_SAMPLES_PER_RANGE = 256


@dataclass(frozen=True)
class Survey:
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
    double: bool
    weighted: bool
    has_users: bool

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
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


def select(records: np.ndarray, form: Form, task: TaskLayout) -> tuple[np.ndarray, int, int]:
    """The task's usable records, and how many others had a blank label or a bad weight."""
    blank_labels = bad_weights = 0
    if task.over:
        records = _keep(records, records[f"label:{task.over}"] == 1)
    if "weight" in form.flawed:
        weights = records["weight"]
        records = _keep(records, np.isfinite(weights) & (weights > 0))
        bad_weights = int(np.count_nonzero(weights)) - len(records)  # zero is neither good nor bad
    if f"label:{task.event}" in form.flawed:
        labelled = _keep(records, records[f"label:{task.event}"] != BLANK)
        records, blank_labels = labelled, len(records) - len(labelled)
    return records, blank_labels, bad_weights


def is_scored(records: np.ndarray, form: Form, score: Score) -> np.ndarray | None:
    """None when every record is."""
    name = f"score:{score.column}"
    return np.isfinite(records[name]) if name in form.flawed else None


def _keep(records: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return records if wanted.all() else records.take(np.flatnonzero(wanted))


def weights_of(records: np.ndarray, sampled: Iterable[TaskLayout]) -> np.ndarray | float:
    """Row weights, raised to make up for the negatives that the `sampled` tasks dropped."""
    weights = records["weight"] if "weight" in (records.dtype.names or ()) else 1.0
    for task in sampled:
        thinned = records[f"label:{task.event}"] == 0
        if task.over:
            thinned &= records[f"label:{task.over}"] == 1
        weights = weights * np.where(thinned, 1 / task.kept, 1.0)
    return weights


def survey(
    layouts: tuple[Layout, ...],
    tasks: dict[int, list[TaskLayout]],
    range_rows: dict[Group, int],
    key: tuple[Group, Form],
    pieces: Iterable[Piece],
) -> Iterator[Note]:
    group, form = key
    layout = layouts[group.layout]
    # Odd, so as not to fall in step with the positions on a page.
    stride = (range_rows[group] // _SAMPLES_PER_RANGE) | 1
    for bundle in bundles(pieces, range_rows[group] // 4):
        records = records_of(join(bundle), collected_dtype(layout, form))
        weights = weights_of(records, layout.sampled)
        if isinstance(weights, np.ndarray):
            impressions = float(weights.sum(where=np.isfinite(weights) & (weights > 0)))
        else:
            impressions = len(records)
        for task in tasks[group.layout]:
            usable, blank_labels, bad_weights = select(records, form, task)
            over = f"label:{task.over}"
            scored = [is_scored(usable, form, score) for score in task.scores]
            yield Note(
                (group, task.name),
                Survey(
                    len(records),
                    int(np.count_nonzero(records[over] == BLANK)) if over in form.flawed else 0,
                    len(usable) + blank_labels + bad_weights,
                    blank_labels,
                    bad_weights,
                    len(usable),
                    np.array([0 if valid is None else np.count_nonzero(~valid) for valid in scored]),
                    [usable[f"score:{score.column}"][::stride].copy() for score in task.scores],
                    impressions,
                    form.double,
                    form.weighted,
                    form.some_named and (not form.some_unnamed or bool(records["named"].any())),
                ),
            )
