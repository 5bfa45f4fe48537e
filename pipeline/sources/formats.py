"""One file, of any format -> raw Arrow batches of the columns that are needed."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from ..config.sources import Spelling
from ..errors import InputError
from ..limits import MAX_REPORT_BYTES
from .cells import constant
from .columns import Kind, Needs
from .paths import File

# Work that gives some rows. Reading is done in order, and this part may be done on any thread.
Load = Callable[[], Any]

BATCH_ROWS = 1 << 20
_BLOCK_BYTES = 16 << 20
_HEAD_BYTES = 1 << 16
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh": "bz2", b"\x04\x22\x4d\x18": "lz4"}
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "sheet", b"\xd0\xcf\x11\xe0": "sheet"}
_EXTENSIONS = {"parquet": "parquet", "pq": "parquet", "orc": "orc", "xlsx": "sheet"}
# One of several that a job wrote: Spark's, Hadoop's, Dask's, DuckDB's and Hive's names.
PART_FILE = re.compile(
    r"(?:^|/)(?:(?:part[-_.]?(?:[mr]-)?(?!20\d\d\D)\d{1,5}(?!\d)|data_\d{1,3}\.)[^/]*|0\d{5}_\d[^/]*)$"
)


@dataclass(frozen=True)
class Request:
    needs: Needs
    spelling: Spelling
    whole: bool = False  # every column, for a table that is small enough to hold
    batch_rows: int = BATCH_ROWS
    on_columns: Callable[[Sequence[str]], None] | None = None

    def pick(self, found: Sequence[str], origin: str) -> dict[str, Kind]:
        if self.on_columns:
            self.on_columns(found)
        picked = self.needs.pick(found, origin)
        return dict.fromkeys(found, "other") if self.whole else picked

    def of(self, file: File) -> "Request":
        return replace(self, needs=self.needs.supplying(dict(file.fields))) if file.fields else self


@contextmanager
def reading(file: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"cannot open {file.name}: {error.strerror or error}") from None
    except UnicodeError:
        raise InputError(
            f'{file.name} is damaged, or is in another encoding; if so, set encoding = "..."'
        ) from None
    except (OSError, pa.ArrowException, csv.Error) as error:
        if isinstance(error, MemoryError):
            raise
        raise InputError(f"{file.name} is damaged or cut short: {str(error).splitlines()[0][:200]}") from None


def format_of(file: File) -> str:
    if known := _EXTENSIONS.get(file.path.rpartition(".")[2].lower()):
        return known
    with reading(file), file.open() as stream:
        start = stream.read(4)
    return "orc" if start[:3] == b"ORC" and not start[3:].isalpha() else _SIGNATURES.get(start, "text")


def loads(file: File, request: Request) -> Iterator[Load]:
    if not file.size:
        if PART_FILE.search(file.path):
            return  # a task that had no rows
        raise InputError(f"{file.name} is empty; was it still being written?")
    from . import columnar

    reader = {
        "parquet": columnar.parquet_loads,
        "orc": columnar.orc_loads,
        "sheet": _sheet_loads,
        "text": _text_loads,
    }
    with reading(file):
        for load in reader[format_of(file)](file, request.of(file)):
            yield partial(finished, file, request, load)


def finished(file: File, request: Request, load: Load) -> pa.RecordBatch:
    """One flat batch, with the columns that the path gives."""
    with reading(file):
        rows = load()
        if isinstance(rows, pa.Table) or any(map(pa.types.is_struct, rows.schema.types)):
            rows = pa.table(rows)
            while any(map(pa.types.is_struct, rows.schema.types)):
                rows = rows.flatten()
            columns: list[Any] = [
                c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in rows.columns
            ]
            rows = pa.RecordBatch.from_arrays(columns, rows.column_names)
    for name, value in file.fields:
        if name not in rows.schema.names:
            rows = rows.append_column(name, constant(value, rows.num_rows))
    return rows


def _unpacked(file: File) -> Any:
    stream = file.open()
    start = stream.read(4)
    stream.seek(0)
    codec: Any = next(
        (codec for signature, codec in _COMPRESSIONS.items() if start.startswith(signature)), None
    )
    return pa.CompressedInputStream(stream, codec) if codec else stream


def _all_of(file: File) -> bytes:
    with _unpacked(file) as stream:
        pieces, size = [], 0
        while piece := stream.read(1 << 20):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_REPORT_BYTES:
                raise InputError(
                    f"{file.name} is over {MAX_REPORT_BYTES >> 20} MB, too large for a report or JSON array;"
                    " a log needs `scores` or a `click` column, as CSV, JSON Lines, Parquet or ORC"
                )
    return b"".join(pieces)


def _sheet_loads(file: File, request: Request) -> Iterator[Load]:
    from .lines import without_filler
    from .sheets import sheet_table

    table = sheet_table(_all_of(file), request.spelling, request.needs.spellings, file.name)
    picked = request.pick(table.schema.names, file.name)
    yield lambda: table if request.whole else without_filler(table.select(list(picked)))


def _text_loads(file: File, request: Request) -> Iterator[Load]:
    from . import grid, lines

    with _unpacked(file) as stream:
        head = stream.read(_HEAD_BYTES)
        while len(head) % _HEAD_BYTES == 0 and head.count(b"\n") < 2 and (more := stream.read(len(head))):
            head += more
            if len(head) > 16 << 20:
                break
    if len(head) >= _HEAD_BYTES and (end := max(head.rfind(b"\n"), head.rfind(b"\r"))) > 0:
        head = head[: end + end % 2]  # whole characters, in UTF-16 too
    if not (start := head.translate(None, b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:2]):
        if PART_FILE.search(file.path):
            return
        raise InputError(f"{file.name} is empty; was it still being written?")
    if start.startswith((b"{", b"[{", b"[]")) or file.path.lower().endswith((".jsonl", ".ndjson")):
        yield from _json_loads(file, request, head, whole=request.whole or start.startswith(b"["))
    elif request.whole:
        table = grid.text_table(_all_of(file), request.spelling, request.needs.spellings, file.name)
        request.pick(table.schema.names, file.name)
        yield lambda: table
    else:
        layout = grid.text_layout(head, request.spelling, request.needs.spellings, file.name)
        parse = lines.csv_parser(layout, request.pick(layout.names, file.name), file.name)
        with _unpacked(file) as stream:
            text = lines.in_utf8(stream, layout.encoding)
            text.read(len(layout.preamble.encode()))
            for block in lines.blocks(text, _BLOCK_BYTES, file.name, quoted=True):
                yield partial(parse, block)


def _json_loads(file: File, request: Request, head: bytes, *, whole: bool) -> Iterator[Load]:
    from . import grid, lines, records

    if whole:
        everything = records.parse_records(
            grid.decode(_all_of(file), request.spelling, file.name)[0], file.name
        )
        paths = records.paths_of(everything)
        if everything:
            picked = request.pick(list(paths), file.name)
            yield partial(records.records_table, everything, {name: paths[name] for name in picked})
        return
    encoding = grid.decode(head, request.spelling, file.name)[1]

    def blocks() -> Iterator[bytes]:
        with _unpacked(file) as stream:
            yield from lines.blocks(lines.in_utf8(stream, encoding), _BLOCK_BYTES, file.name, quoted=False)

    sample = []
    for block in blocks():  # only as far as the last needed key, which is usually in the first record
        sample += records.sample_records(block, request.needs.spellings, file.name)
        with suppress(InputError):
            request.needs.find(list(records.paths_of(sample)), file.name)
            break
    parse, absent = None, []
    for block in blocks():
        if parse is None or any(key in block for key in absent):  # an optional key may come late too
            if parse:
                sample += records.sample_records(block, request.needs.spellings, file.name)
            paths = records.paths_of(sample)
            kinds = request.pick(list(paths), file.name)
            parse = records.json_parser(sample, {name: paths[name] for name in kinds}, kinds, file.name)
            roles = request.needs.find(list(paths), file.name)
            absent = [f'"{need.names[0]}"'.encode() for need in request.needs.needs if need.role not in roles]
        yield partial(parse, block)


def columns_of(file: File, request: Request) -> list[str]:
    """The names in a file's header."""
    found: list[str] = []
    next(
        loads(file, replace(request, needs=request.needs.lenient(), batch_rows=1, on_columns=found.extend)),
        None,
    )
    return found
