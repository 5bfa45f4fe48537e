"""Run the stages on Spark's executors. The driver sees notes only, never rows."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark import RDD, StorageLevel, TaskContext
from pyspark.sql import SparkSession

from ...common.batches import Part, SparkPart
from ...common.errors import AucwatchError
from .collect import collect_part
from .layout import Layout
from .shuffle import Note, Parcel, Piece, Stage

_BATCH_ROWS = 1 << 19
_ROWS_GROUPED = 1 << 22  # collected rows that an executor sorts into groups before it works on them
_BYTES_PER_TASK = 128 << 20
_PARTS_PER_TASK = 8
_FAILURE, _BYTES = "failure", "bytes"


class Outputs(NamedTuple):
    """What a stage gave, kept on the executors' disks."""

    rdd: RDD[Any]
    size: int
    # Collected rows need no shuffle: the next stages can take any share of a group, wherever it lies.
    in_place: bool


class SparkRunner:
    def __init__(self, spark: SparkSession, cleanup: ExitStack) -> None:
        self._spark, self._cleanup = spark, cleanup

    def collect(self, layouts: tuple[Layout, ...], parts: Sequence[Part]) -> tuple[dict[Any, Any], Outputs]:
        context, stage = self._spark.sparkContext, partial(collect_part, layouts)
        files = [(index, part) for index, part in enumerate(parts) if not isinstance(part, SparkPart)]
        tasks = max(context.defaultParallelism, len(files) // _PARTS_PER_TASK)
        read = [context.parallelize(files, tasks).flatMap(lambda share: _guarded(stage(*share)))]
        for index, part in enumerate(parts):
            if isinstance(part, SparkPart):
                collect = partial(_collect_frame, stage, part.convert, index, len(parts))
                read.append(
                    part.frame.mapInArrow(collect, "output binary").rdd.map(lambda row: pickle.loads(row[0]))
                )
        # A query may order its rows differently if asked again, so they are kept on two executors.
        return self._finish(context.union(read), copies=1 if len(read) == 1 else 2, in_place=True)

    def run(self, stage: Stage, work: Outputs) -> tuple[dict[Any, Any], Outputs]:
        parcels = work.rdd.filter(lambda output: isinstance(output, Parcel))
        if work.in_place:
            outputs = parcels.mapPartitions(lambda parcels: _guarded(_in_place(stage, parcels)))
        else:
            tasks = max(self._spark.sparkContext.defaultParallelism, work.size // _BYTES_PER_TASK)
            pieces: Any = parcels.flatMap(_pieces)
            by_key = pieces.repartitionAndSortWithinPartitions(tasks, lambda place: hash(place[0]))
            outputs = by_key.mapPartitions(lambda pieces: _guarded(_by_key(stage, pieces)))
        return self._finish(outputs, copies=1, in_place=False)

    def _finish(self, outputs: RDD[Any], *, copies: int, in_place: bool) -> tuple[dict[Any, Any], Outputs]:
        outputs.persist(StorageLevel.DISK_ONLY_2 if copies == 2 else StorageLevel.DISK_ONLY)
        self._cleanup.callback(outputs.unpersist)
        notes = (
            outputs.map(_as_note)
            .reduceByKey(_add, self._spark.sparkContext.defaultParallelism)
            .collectAsMap()
        )
        for value in notes.values():
            if isinstance(value, AucwatchError):
                raise value
        return notes, Outputs(outputs, notes.pop(_BYTES, 0), in_place)


def _guarded(outputs: Iterator[Parcel | Note]) -> Iterator[Parcel | Note]:
    """Bad input reaches the driver as a note: as an exception, Spark would retry it and bury the message."""
    try:
        yield from outputs
    except AucwatchError as error:
        yield Note(_FAILURE, error)


def _as_note(output: Parcel | Note) -> tuple[Any, Any]:
    return (_BYTES, output.rows.nbytes) if isinstance(output, Parcel) else (output.key, output.value)


def _add(first: Any, second: Any) -> Any:
    for value in (first, second):
        if isinstance(value, AucwatchError):
            return value
    try:
        return first + second
    except AucwatchError as error:
        return error


def _collect_frame(
    stage: Stage,
    convert: Callable[[pa.RecordBatch], Any],
    index: int,
    parts: int,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    task = TaskContext.get()
    number = index + parts * (task.partitionId() if task else 0)
    for output in _guarded(stage(number, lambda: map(convert, _lengthened(batches)))):
        yield pa.record_batch({"output": [pickle.dumps(output)]})


def _lengthened(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Spark hands over 10,000 rows at a time, too few to be worth a pass of the engine."""
    waiting, rows = [], 0
    for batch in batches:
        waiting.append(batch)
        rows += batch.num_rows
        if rows >= _BATCH_ROWS:
            yield pa.concat_batches(waiting)  # pyright: ignore[reportAttributeAccessIssue]
            waiting, rows = [], 0
    if waiting:
        yield pa.concat_batches(waiting)  # pyright: ignore[reportAttributeAccessIssue]


def _pieces(parcel: Parcel) -> Iterator[tuple[tuple[Any, tuple[int, ...]], Piece]]:
    for key, start, end in parcel.spans():
        yield (key, parcel.order), Piece(parcel.order, parcel.rows[start:end])


def _in_place(stage: Stage, parcels: Iterable[Parcel]) -> Iterator[Parcel | Note]:
    waiting: defaultdict[Any, list[Piece]] = defaultdict(list)
    rows = 0
    for parcel in chain(parcels, [None]):
        if parcel:
            rows += len(parcel.rows)
            for (key, _), piece in _pieces(parcel):
                waiting[key].append(piece)
        if not parcel or rows >= _ROWS_GROUPED:
            while waiting:
                yield from stage(*waiting.popitem())
            rows = 0


def _by_key(stage: Stage, pieces: Iterable[tuple[tuple[Any, Any], Piece]]) -> Iterator[Parcel | Note]:
    for key, of_key in groupby(pieces, lambda item: item[0][0]):
        yield from stage(key, map(itemgetter(1), of_key))
