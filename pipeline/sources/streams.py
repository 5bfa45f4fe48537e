"""Files -> shares of work of a good size for a thread: large files are split, and small ones joined."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import groupby
from typing import TypeVar

import pyarrow as pa

from ..errors import InputError
from .columnar import Parquet
from .formats import BATCH_ROWS, Request, finished, format_of, loads, reading
from .paths import File

Result = TypeVar("Result")
Stream = Callable[[], Iterator[Result]]
MayHold = Callable[[Parquet, int], bool]  # whether a row group may hold a wanted row

_SMALL_FILE_BYTES = 2 << 20
_BUNDLE_BYTES = 16 << 20
_FEW_FILES = 8  # these are kept apart, so that a message about bad rows names its very file
_TEXT_THREADS = 4


@dataclass(frozen=True)
class Chunk:
    rows: pa.RecordBatch
    origin: str
    day: date | None  # of the path or query


def file_streams(
    files: Sequence[File],
    request: Request,
    convert: Callable[[Chunk], Result],
    may_hold: MayHold | None = None,
) -> list[Stream[Result]]:
    small = [file for file in files if file.size <= _SMALL_FILE_BYTES]
    large = [file for file in files if file.size > _SMALL_FILE_BYTES]
    streams: list[Stream[Result]] = []
    for file in large:
        if format_of(file) != "parquet":
            threads = min(_TEXT_THREADS, -(-pa.cpu_count() // len(large)))
            streams.append(partial(_in_parallel, file, request, convert, threads))
            continue
        with reading(file):
            parquet = Parquet(file, request.of(file))
            sizes = {
                group: parquet.metadata.row_group(group).num_rows for group in parquet.row_groups(may_hold)
            }
        for groups in _bundles(sizes.items(), BATCH_ROWS):
            streams.append(lambda p=parquet, groups=groups: map(convert, _parquet_chunks(p, groups, request)))
    for bundle in _bundles(((file, file.size) for file in small), _BUNDLE_BYTES):
        streams.append(
            partial(_small_files, bundle, request, convert, may_hold, merge=len(small) > _FEW_FILES)
        )
    return streams


def _bundles(sized: Iterable[tuple[Result, int]], enough: int) -> Iterator[list[Result]]:
    bundle, total = [], 0
    for item, size in sized:
        bundle.append(item)
        if (total := total + size) >= enough:
            yield bundle
            bundle, total = [], 0
    if bundle:
        yield bundle


def _parquet_chunks(parquet: Parquet, row_groups: Sequence[int], request: Request) -> Iterator[Chunk]:
    file = parquet.file
    with reading(file):
        for batch in parquet.batches(row_groups):
            yield Chunk(finished(file, request, lambda batch=batch: batch), file.name, file.day)


def _chunks(file: File, request: Request, may_hold: MayHold | None) -> Iterator[Chunk]:
    if may_hold and file.size and format_of(file) == "parquet":
        with reading(file):
            parquet = Parquet(file, request.of(file))
            return _parquet_chunks(parquet, parquet.row_groups(may_hold), request)
    return (Chunk(load(), file.name, file.day) for load in loads(file, request))


def _in_parallel(
    file: File, request: Request, convert: Callable[[Chunk], Result], threads: int
) -> Iterator[Result]:
    """A text file is read and unpacked in order, but its blocks can be parsed side by side."""
    with ThreadPoolExecutor(threads) as pool:
        pending = deque()
        for load in loads(file, request):
            pending.append(pool.submit(lambda load=load: convert(Chunk(load(), file.name, file.day))))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _small_files(
    files: Sequence[File],
    request: Request,
    convert: Callable[[Chunk], Result],
    may_hold: MayHold | None,
    merge: bool,
) -> Iterator[Result]:
    chunks = (chunk for file in files for chunk in _chunks(file, request, may_hold))
    if not merge:
        yield from map(convert, chunks)
        return
    for _, alike in groupby(chunks, lambda chunk: (chunk.day, chunk.rows.schema)):
        for bundle in _bundles(((chunk, chunk.rows.num_rows) for chunk in alike), BATCH_ROWS):
            try:
                result = convert(_joined(bundle))
            except InputError:
                for chunk in bundle:  # to name the file at fault
                    convert(chunk)
                raise
            yield result


def _joined(chunks: Sequence[Chunk]) -> Chunk:
    first, last = chunks[0], chunks[-1]
    origin = (
        first.origin if first.origin == last.origin else f"the files from {first.origin} to {last.origin}"
    )
    rows = pa.concat_batches([chunk.rows for chunk in chunks])  # pyright: ignore[reportAttributeAccessIssue]
    return Chunk(rows, origin, first.day)
