"""Stage 2: count each task's good and bad rows, and sample its scores, so that the sort can be planned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from .layout import BLANK, Form, Group, Layout, TaskLayout, collected_dtype
from .shuffle import Note, Piece, bundles, join, records_of

_SAMPLE_ROWS = 1 << 16


@dataclass(frozen=True)
class Survey:
    """One task in one group."""

    rows: int  # the task's rows, good or bad
    blank_labels: int
    bad_weights: int
    usable: int  # with a label and a weight
    unscored: np.ndarray  # of the usable, by score column
    samples: list[np.ndarray]  # by score column
    impressions: float  # of the whole group
    form: Form
    has_users: bool

    def __add__(self, other: "Survey") -> "Survey":
        return Survey(
            self.rows + other.rows,
            self.blank_labels + other.blank_labels,
            self.bad_weights + other.bad_weights,
            self.usable + other.usable,
            self.unscored + other.unscored,
            [np.concatenate(both) for both in zip(self.samples, other.samples, strict=True)],
            self.impressions + other.impressions,
            Form(self.form.double or other.form.double, self.form.weighted or other.form.weighted),
            self.has_users or other.has_users,
        )


def blocks_of(
    layout: Layout, form: Form, pieces: Iterable[Piece]
) -> Iterator[tuple[tuple[int, ...], np.ndarray]]:
    """Collected records, a block at a time, each with its place in the input."""
    for bundle in bundles(pieces):
        yield bundle[0].order, records_of(join(bundle), collected_dtype(layout, form))


def select(records: np.ndarray, task: TaskLayout) -> tuple[np.ndarray, int, int]:
    """The task's usable records, and how many others had a blank label or a bad weight."""
    if task.over:
        records = keep(records, records[f"label:{task.over}"] == 1)
    bad_weights = 0
    if "weight" in (records.dtype.names or ()):
        weights = records["weight"]
        good = np.isfinite(weights) & (weights > 0)
        bad_weights = np.count_nonzero(weights) - np.count_nonzero(good)  # zero is neither good nor bad
        records = keep(records, good)
    labelled = keep(records, records[f"label:{task.event}"] != BLANK)
    return labelled, len(records) - len(labelled), int(bad_weights)


def keep(records: np.ndarray, wanted: np.ndarray) -> np.ndarray:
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
    sizes: dict[Group, int],
    key: tuple[Group, Form],
    pieces: Iterable[Piece],
) -> Iterator[Note]:
    group, form = key
    layout = layouts[group.layout]
    # Odd, so as not to fall in step with the positions on a page.
    stride = (sizes[group] // _SAMPLE_ROWS) | 1
    for _, records in blocks_of(layout, form, pieces):
        weights = weights_of(records, layout.sampled)
        if isinstance(weights, np.ndarray):
            impressions = float(weights.sum(where=np.isfinite(weights) & (weights > 0)))
        else:
            impressions = len(records)
        has_users = bool(records["named"][0] or records["named"].any())
        for task in tasks[group.layout]:
            usable, blank_labels, bad_weights = select(records, task)
            scores = [usable[f"score:{score.column}"] for score in task.scores]
            yield Note(
                (group, task.name),
                Survey(
                    len(usable) + blank_labels + bad_weights,
                    blank_labels,
                    bad_weights,
                    len(usable),
                    np.array([len(usable) - np.count_nonzero(np.isfinite(score)) for score in scores]),
                    [score[::stride].copy() for score in scores],
                    impressions,
                    form,
                    has_users,
                ),
            )
