"""JSON records. A nested field is the column `outer.inner`."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from ...common.errors import InputError
from ..parsing.cells import pc
from ..parsing.columns import Kind, listed, plain
from ..parsing.positions import Cell, Position
from .blocks import Block

Path = tuple[str, ...]
Record = dict[Path, Any]

_RECORDS_SAMPLED = 200
_NAME = re.compile(r"(?!.*\d{4})[^\W\d][\w .-]*")  # ids have long numbers, or an @
_FILLED = re.compile(r"[^\s\ufeff]")


class _Number(str):
    """A number as it was written, so that an id keeps every digit."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number, strict=False)


def is_one_document(head: bytes) -> bool:
    """An array, or an object that is laid out over lines or is alone, as opposed to a record on each line."""
    first, *others = head.lstrip(b"\xef\xbb\xbf").strip().splitlines()
    return first.startswith(b"[") or first.rstrip().endswith((b"{", b"[", b",")) or not others


def parse_document(whole: Block, spellings: Collection[str], origin: str) -> tuple[list[Record], Position]:
    """Records one after another, or in an array, which an object may wrap as in {"data": [...]}."""
    text = whole.data.decode()
    starts, values = zip(*_values(text, whole, origin), strict=True)
    if len(values) == 1 and isinstance(values[0], dict):
        values = (_unwrapped(values[0], spellings, origin),)
    records = _records(zip(starts, values, strict=True), text, whole, origin)
    if any(isinstance(value, list) for value in values):
        return records, lambda cell: f"record {cell.row + 1}"
    return records, lambda cell: _line_at(starts[cell.row], text, whole)


def parse_lines(block: Block, origin: str) -> list[Record]:
    text = block.data.decode()
    return _records(_values(text, block, origin), text, block, origin)


def line_position(block: Block, cell: Cell) -> str | None:
    filled = (number for number, line in enumerate(block.data.splitlines(), 1) if line.strip())
    return next(map(block.line, islice(filled, cell.row, None)), None)


def _values(text: str, block: Block, origin: str) -> Iterator[tuple[int, Any]]:
    """Each with the place at which it starts."""
    end = 0
    while found := _FILLED.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            # A line that is cut short shows its fault only on the next, but a document's lies anywhere.
            in_document = not end and is_one_document(block.data)
            place = getattr(error, "pos", 0) if in_document else found.start()
            raise _bad_record(place, text, block, origin) from None
        yield found.start(), value


def _records(values: Iterable[tuple[int, Any]], text: str, block: Block, origin: str) -> list[Record]:
    records = []
    for start, value in values:
        objects = value if isinstance(value, list) else [value]
        if not all(isinstance(one, dict) for one in objects):
            raise _bad_record(start, text, block, origin)
        records += [dict(_leaves(one, ())) for one in objects]
    return records


def _line_at(place: int, text: str, block: Block) -> str:
    return block.line((text.count("\n", 0, place) or text.count("\r", 0, place)) + 1)


def _bad_record(place: int, text: str, block: Block, origin: str) -> InputError:
    example = text[text.rfind("\n", 0, place) + 1 :].partition("\n")[0]
    return InputError(
        f"{origin}, {_line_at(place, text, block)}: not a whole JSON record; is it cut short?", example
    )


def _unwrapped(outer: dict[str, Any], spellings: Collection[str], origin: str) -> Any:
    """The array in it whose records have most of the needed names, unless it is itself a record."""

    def hits(records: Iterable[Record]) -> int:
        return sum(plain(name) in spellings for name in paths_of(records, ()))

    if _is_by_column(outer):
        raise InputError(f'{origin} holds columns, not records; in pandas, write it with orient="records"')
    own = dict(_leaves(outer, ()))
    arrays = {
        ".".join(path): value
        for path, value in own.items()
        if isinstance(value, list) and all(isinstance(one, dict) for one in value)
    }
    if not arrays or any(name.startswith(f"{plain(array)}.") for name in spellings for array in arrays):
        return outer
    merits = {
        name: (hits(dict(_leaves(one, ())) for one in array[:_RECORDS_SAMPLED]), bool(array))
        for name, array in arrays.items()
    }
    best = max(merits.values())
    if hits([own]) > best[0]:
        return outer
    rivals = [name for name in merits if merits[name] == best]
    if len(rivals) > 1 and best[1]:
        raise InputError(
            f"{origin} has {len(rivals)} arrays that could each be meant; keep one", listed(rivals)
        )
    return arrays[rivals[0]]


def _is_by_column(outer: dict[str, Any]) -> bool:
    """As pandas writes a table by default, or with orient="split"."""
    by_index = [isinstance(cells, dict) and all(map(str.isdigit, cells)) for cells in outer.values()]
    return outer.keys() == {"columns", "index", "data"} or (bool(outer) and all(by_index))


def _leaves(record: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def paths_of(records: Iterable[Record], spellings: Collection[str]) -> dict[str, Path]:
    """By column. Spark writes a vector as an object, whose own name may then stand for its `values`."""
    paths = dict.fromkeys(path for record in records for path in record)

    def name(path: Path) -> str:
        outer = ".".join(path[:-1])
        is_vector = path[-1] == "values" and (*path[:-1], "type") in paths and plain(outer) in spellings
        return outer if is_vector else ".".join(path)

    objects = {path[:length] for path in paths for length in range(1, len(path))}  # null in some records
    return {name(path): path for path in paths if path not in objects}


def field_names(records: list[Record]) -> list[str]:
    """The keys that a message may list. One that only some records have may be an id."""
    counts = Counter(".".join(path) for record in records for path in record)
    return [name for name, count in counts.items() if count == len(records) > 1 and _NAME.fullmatch(name)]


def records_table(records: list[Record], paths: dict[str, Path], *, nested: bool = True) -> pa.Table:
    """All as text; with `nested`, a list as a list of texts."""

    def column(path: Path) -> pa.Array:
        values = [record.get(path) for record in records]
        if nested and any(isinstance(value, list) for value in values):
            with suppress(pa.ArrowException):  # lists mixed with single values
                return pa.array([_as_texts(value) for value in values])
        return pa.array([_as_text(value) for value in values], pa.string())

    return pa.table({name: column(path) for name, path in paths.items()})


def _as_text(value: Any) -> str | None:
    # A fourth decimal keeps 1.234 from being taken for a grouped thousand.
    return None if value is None else str(value) + "0" * (isinstance(value, _Number) and value[-4:-3] == ".")


def _as_texts(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_texts(item) for item in value]
    if isinstance(value, dict):
        return {key: _as_texts(item) for key, item in value.items()}
    return _as_text(value)


def json_parser(
    sample: list[Record], paths: dict[str, Path], kinds: dict[str, Kind], origin: str
) -> Callable[[Block], pa.Table]:
    """Arrow must be told each field's JSON type. A block that departs from the sample's is read as text."""
    tree: dict[str, Any] = {}
    for name, path in paths.items():
        branch = tree
        for key in path[:-1]:
            branch = branch.setdefault(key, {})
        branch[path[-1]] = _json_type([record.get(path) for record in sample], kinds[name])
    options = arrow_json.ParseOptions(
        explicit_schema=pa.schema(_fields(tree)), unexpected_field_behavior="ignore"
    )

    def parse(block: Block) -> pa.Table:
        with suppress(pa.ArrowInvalid):
            whole = arrow_json.ReadOptions(use_threads=False, block_size=len(block.data) + 1)
            table = arrow_json.read_json(pa.BufferReader(block.data), whole, options)  # pyright: ignore[reportArgumentType]
            table.validate(full=not block.data.isascii())  # the parser takes any bytes for UTF-8
            return pa.table({name: _column(table, path) for name, path in paths.items()})
        return records_table(parse_lines(block, origin), paths)

    return parse


def _column(table: pa.Table, path: Path) -> Any:
    return pc.struct_field(table[path[0]], list(path[1:])) if path[1:] else table[path[0]]


def _json_type(values: list[Any], kind: Kind) -> pa.DataType:
    values = [value for value in values if value is not None]
    if values and all(isinstance(value, list) for value in values):
        return pa.list_(_json_type([item for value in values for item in value], kind))
    if values and all(isinstance(value, dict) for value in values):
        keys = dict.fromkeys(key for value in values for key in value)
        return pa.struct([(key, _json_type([value.get(key) for value in values], kind)) for key in keys])
    if values and isinstance(values[0], bool):
        return pa.bool_()
    if not all(isinstance(value, _Number) for value in values):
        return pa.string()
    if kind == "number" or not all(value.lstrip("-").isdigit() for value in values):
        return pa.float64()
    return pa.uint64() if any(int(value) >= 1 << 63 for value in values) else pa.int64()


def _fields(tree: dict[str, Any]) -> list[tuple[str, pa.DataType]]:
    return [(key, pa.struct(_fields(kind)) if isinstance(kind, dict) else kind) for key, kind in tree.items()]


def sample_records(block: Block, spellings: Iterable[str], origin: str) -> list[Record]:
    """The first records, and one with each needed key, since a rare key such as an order may come late."""
    data = block.data
    lines = data.splitlines() if len(data) < 1 << 16 else data.split(b"\n", _RECORDS_SAMPLED)[:-1]
    lines, lowered = lines[:_RECORDS_SAMPLED], data.lower()
    for options in spellings:
        if (place := lowered.find(f'"{options.rpartition(".")[2]}"'.encode())) > 0:
            lines.append(data[data.rfind(b"\n", 0, place) + 1 : data.find(b"\n", place) + 1 or None].rstrip())
    with suppress(InputError):
        return parse_lines(Block(b"\n".join(dict.fromkeys(lines or [data]))), origin)
    return parse_lines(block, origin)  # to name the line at fault
