"""Rows of a DataFrame as NumPy arrays: thousands of small groups cost pandas more than the statistics do."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..common import buckets

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

_NO_BUCKETS = buckets.pack(np.zeros(buckets.BUCKETS))


class _Columns(dict[str, NDArray[Any]]):
    """Converts a column when it is first asked for. Dates become days since 1970, NaN if null."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.codes: dict[str, tuple[Ints, list[Any]]] = {}

    def __missing__(self, name: str) -> NDArray[Any]:
        if name not in self.frame:
            values = np.full(len(self.frame), np.nan)
        elif (values := self.frame[name].to_numpy()).dtype.kind == "M":
            values = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        if name.endswith("_buckets"):
            values = np.where(pd.isna(values), np.array(_NO_BUCKETS, object), values)
        self[name] = values
        return values

    def coded(self, name: str) -> tuple[Ints, list[Any]]:
        if name not in self.codes:
            codes, distinct = pd.factorize(self.frame[name] if name in self.frame else self[name], sort=True)
            self.codes[name] = codes, [*distinct, None]
        return self.codes[name]


@dataclass(frozen=True)
class Rows:
    """A selection of rows. A column that the frame lacks reads as NaN."""

    _columns: _Columns
    index: Ints  # positions in the frame

    @classmethod
    def of(cls, frame: pd.DataFrame, *, ordered_by: str | None = None) -> Self:
        columns = _Columns(frame)
        order = np.argsort(columns[ordered_by], kind="stable") if ordered_by else np.arange(len(frame))
        return cls(columns, order)

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns[name][self.index]

    def last(self, name: str) -> Any:
        return self._columns[name][self.index[-1]]

    def take(self, which: Mask | Ints | slice) -> Self:
        return type(self)(self._columns, self.index[which])

    def codes(self, name: str) -> Ints:
        """Equal values have equal codes."""
        return self._columns.coded(name)[0][self.index]

    def groups(self, *names: str) -> Iterator[tuple[tuple[Any, ...], Self]]:
        """Each group keeps the order of the rows. A null in a key is None."""
        if not len(self):
            return
        codes = np.array([self.codes(name) for name in names])
        order = np.lexsort(codes[::-1])
        for group in np.split(order, np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1):
            key = zip(names, codes[:, group[0]], strict=True)
            yield tuple(self._columns.coded(name)[1][code] for name, code in key), self.take(group)

    def between(self, first: float, last: float) -> Self:
        return self.take(slice(*np.searchsorted(self["day"], (first, last + 1))))

    def settled(self, figure: str) -> Self:
        """The days on which the figure is defined, complete and final."""
        return self.take(np.isfinite(self[figure]) & (self["partial"] != 1) & (self["provisional"] != 1))

    def buckets(self, figure: str) -> Floats:
        """Days by user buckets; zeros on a day that has none."""
        return filled(buckets.unpack(b"".join(self[f"{figure}_buckets"].tolist()))).reshape(
            -1, buckets.BUCKETS
        )


def on_same_days(first: Rows, second: Rows) -> tuple[Rows, Rows]:
    in_first, in_second = common(first["day"], second["day"])
    return first.take(in_first), second.take(in_second)


def common(first: Floats, second: Floats) -> tuple[Ints, Ints]:
    """Where two rising series of days hold the same day."""
    place = np.searchsorted(second, first)
    found = np.flatnonzero(np.searchsorted(second, first, "right") > place)
    return found, place[found]


def filled(values: Floats, instead: float = 0) -> Floats:
    return np.where(np.isnan(values), instead, values)


def quantile(values: Floats, share: float = 0.5) -> float:
    """As `np.quantile`, which spends 20 times longer on its arguments than on a short series."""
    ordered = np.sort(values)
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    low, high = ordered[int(below)], ordered[min(int(below) + 1, len(ordered) - 1)]
    return float(low + fraction * (high - low))
