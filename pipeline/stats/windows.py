"""Statistics over trailing windows. None of them looks at a later element."""

import numpy as np

from .arrays import Flags, Floats, Indices


def trailing(values: Floats, ends: Indices, starts: Indices | int, width: int) -> Floats:
    """Row i holds the last `width` of `values[starts[i]:ends[i]]`, padded with NaN."""
    index = ends[:, None] - np.arange(1, width + 1)
    index[index < np.reshape(starts, (-1, 1))] = -1
    return np.append(values, np.nan)[index]


def median(windows: Floats) -> tuple[Floats, Indices]:
    """Each row's median and its number of values; many times faster than `nanmedian`."""
    ordered = np.sort(windows, axis=1)  # NaN sorts last
    count = (ordered == ordered).sum(axis=1)
    rows = np.arange(len(ordered))
    return (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2, count


def sums(values: Floats, ends: Indices, starts: Indices) -> Floats:
    """The sum of each `values[start:end]`."""
    so_far = np.concatenate(([0.0], np.cumsum(values)))
    return so_far[ends] - so_far[starts]


def last_true(flags: Flags) -> Indices:
    """The index of the latest true element so far, along the last axis; -1 before the first."""
    return np.maximum.accumulate(np.where(flags, np.arange(flags.shape[-1]), -1), axis=-1)


def streak(flags: Flags) -> Indices:
    """How many elements in a row have been true, along the last axis."""
    return np.arange(flags.shape[-1]) - last_true(~flags)


def first_true(flags: Flags, start: int = 0) -> int | None:
    found = np.flatnonzero(flags[start:])
    return start + int(found[0]) if len(found) else None


def days_with(flags: Flags, model: int | None = None) -> Flags:
    """From flags by model and day, one model's days, or those of any."""
    return np.logical_or.reduce(flags) if model is None else flags[model]
