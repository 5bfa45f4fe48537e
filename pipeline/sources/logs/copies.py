"""Notice that a log holds the same rows twice: a copied file, or rows that were appended again.

Single rows repeat in any log, but a passage of many different rows does not. Each batch gives the hashes of a
few hundred passages. They are chosen by their content, so a copy gives the same ones wherever it lies.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...common.batches import Batch
from ...common.user_keys import user_keys
from ..locations.paths import File

_PASSAGES = 256  # a batch; a copy of 2% of its rows is then found 99 times in 100
_PASSAGE_ROWS = 12
_DIFFERENT_ROWS = 8  # in a passage that can be told from others
_DIFFERENT_VISITS = 3  # one user may well be shown one list twice
_WIDE_STEP = 43  # rows between those of a wide passage, which spans several long lists
_SMALL_BATCH_ROWS = 4096  # too few for wide passages alone
_MOST_COPIES = 3  # with more of any passage, the log repeats by nature, and only times can tell
_ODD = 0x9E3779B97F4A7C15
# What file managers, browsers and compressors add to a name.
_COPY_MARKS = re.compile(
    r"(?i)(?: ?\(\d+\)|[ _-]+(?:copy|kopie|copie|副本|コピー)(?: \d+)?)+(?=\.[^/]*$|$)|\.(?:gz|zst|bz2|lz4)$"
)


class Passage(NamedTuple):
    day: date
    step: int
    content: int
    is_timed: bool
    origin: str
    rows: float  # that it stands for


def passages(batch: Batch) -> Counter[Passage]:
    rows, found = batch.rows, Counter[Passage]()
    if rows.num_rows < _PASSAGE_ROWS or (starts := _starts(rows)) is None:
        return found
    weight, days = max(rows.num_rows / _PASSAGES, 1), rows["day"].dictionary.to_pylist()  # pyright: ignore
    for step in (1, _WIDE_STEP):
        places = starts[starts + step * (_PASSAGE_ROWS - 1) < rows.num_rows, None]
        places = places + step * np.arange(_PASSAGE_ROWS)
        if not len(places):
            continue
        hashes = {name: _hashes(rows[name].take(places.ravel())) for name in sorted(rows.schema.names)}
        times = np.zeros(places.size, np.uint64) if batch.times is None else batch.times[places.ravel()]
        visits = _combined([times.astype(np.uint64), *([hashes["user"]] if "user" in hashes else [])])
        whole = _combined([visits, *hashes.values()]).reshape(places.shape)
        is_telling = _different(whole) >= _DIFFERENT_ROWS
        if step == 1 and ("user" in hashes or rows.num_rows >= _SMALL_BATCH_ROWS):
            is_telling &= _different(visits.reshape(places.shape)) >= _DIFFERENT_VISITS
        found.update(
            Passage(days[day], step, content, is_timed, batch.origin, weight)
            for day, content, is_timed in zip(
                rows["day"].indices.to_numpy()[places[is_telling, 0]].tolist(),  # pyright: ignore
                _combined(whole[is_telling].T).tolist(),
                (_different(times.reshape(places.shape))[is_telling] > 1).tolist(),
                strict=True,
            )
        )
    return found


def repeated_rows(tallies: Mapping[Any, int]) -> dict[date, tuple[float, list[str]]]:
    """By day: about how many rows are copies, and where they and their originals are."""
    alike: defaultdict[tuple[date, int, int], list[Passage]] = defaultdict(list)
    for passage, count in tallies.items():
        if isinstance(passage, Passage):
            alike[passage[:3]] += [passage] * count
    rows: Counter[tuple[date, int]] = Counter()
    origins: defaultdict[date, set[str]] = defaultdict(set)
    patterned = {key[:2] for key, copies in alike.items() if len(copies) > _MOST_COPIES}
    for (day, step, _), copies in alike.items():
        if len(copies) > 1 and (copies[0].is_timed or (day, step) not in patterned):
            rows[day, step] += round(max(copy.rows for copy in copies)) * (len(copies) - 1)
            origins[day].update(copy.origin for copy in copies)
    return {day: (max(rows[day, 1], rows[day, _WIDE_STEP]), sorted(names)) for day, names in origins.items()}


def named_copies(files: Iterable[File]) -> Iterator[tuple[File, File]]:
    """Pairs such as `a.csv` and `a (1).csv`. With no date in the path, the second may hold other days."""
    first: dict[str, File] = {}
    for file in files:
        other = first.setdefault(_COPY_MARKS.sub("", file.name), file)
        if other is not file and (file.day or file.size == other.size or file.name.startswith(other.name)):
            yield other, file


def _starts(rows: pa.RecordBatch) -> np.ndarray | None:
    """Where two scores in a row, or else two users, hash to a small number."""
    names = sorted(name for name in rows.schema.names if name.startswith("score:"))
    if scores := next((rows[name] for name in names if not rows[name].null_count), None):
        bits = scores.to_numpy().view(f"u{scores.type.byte_width}")
    elif "user" in rows.schema.names:
        bits = _hashes(rows["user"])
    else:
        return None
    most = np.iinfo(bits.dtype).max
    odd = bits.dtype.type(_ODD >> 64 - 8 * bits.itemsize | 1)
    mixed = bits[:-1] * odd
    mixed += bits[1:]
    mixed *= odd
    # A score that hardly varies would choose every row.
    return np.flatnonzero(mixed <= min(most, most * _PASSAGES // rows.num_rows))[: 4 * _PASSAGES]


def _hashes(column: Any) -> np.ndarray:
    if pa.types.is_floating(column.type):
        return column.cast(pa.float64()).fill_null(0).to_numpy().view(np.uint64)
    values = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    keys, is_given = user_keys(values, len(values), 0)
    return keys * is_given


def _combined(hashes: Iterable[np.ndarray]) -> np.ndarray:
    total = np.zeros(1, np.uint64)
    for each in hashes:
        total = (total ^ each) * np.uint64(_ODD)
        total ^= total >> np.uint64(29)
    return total


def _different(passages: np.ndarray) -> np.ndarray:
    """How many different values each row holds."""
    return 1 + np.count_nonzero(np.diff(np.sort(passages, axis=1), axis=1), axis=1)
