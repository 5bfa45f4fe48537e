"""JSON records. A nested field is the column `outer.inner`, and so is that of a list of objects."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa

from ...common.errors import InputError
from ..parsing.columns import listed, plain
from ..parsing.positions import Cell, Position
from .blocks import Block

Path = tuple[str, ...]
Record = dict[Path, Any]

EACH_ITEM = "[]"  # the step of a path that leads into a list of objects
_RECORDS_SAMPLED = 200
_NAME = re.compile(r"(?!.*\d{4})[^\W\d][\w .-]*")  # ids have long numbers, or an @
_WITH_VALUE = rb"\s*:\s*(?!\s|null|\[\s*\])"  # after a key, and one that shows its type
_FILLED = re.compile(r"[^\s\ufeff]")


class Number(str):
    """A number as it was written, so that an id keeps every digit."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=Number, strict=False)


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
        records += map(_record, objects)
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


def _record(given: dict[str, Any]) -> Record:
    record = dict(_leaves(given, ()))
    for path, value in [*record.items()]:
        if isinstance(value, list) and any(isinstance(item, dict) for item in value):
            items = [dict(_leaves(item, ())) if isinstance(item, dict) else {} for item in value]
            for inner in dict.fromkeys(inner for item in items for inner in item):
                record[*path, EACH_ITEM, *inner] = [item.get(inner) for item in items]
    return record


def keys_along(path: Path) -> list[str]:
    return [key for key in path if key != EACH_ITEM]


def paths_of(records: Iterable[Record], spellings: Collection[str]) -> dict[str, Path]:
    """By column. Spark writes a vector as an object, whose own name may then stand for its `values`."""
    paths = dict.fromkeys(path for record in records for path in record)

    def name(path: Path) -> str:
        outer = ".".join(keys_along(path[:-1]))
        is_vector = path[-1] == "values" and (*path[:-1], "type") in paths and plain(outer) in spellings
        return outer if is_vector else ".".join(keys_along(path))

    objects = {
        path[:length] for path in paths for length in range(1, len(path))
    }  # null or [] in some records
    lone = {tuple(keys_along(path)) for path in paths if EACH_ITEM in path}  # an object in a list's place
    return {name(path): path for path in paths if path not in objects and path not in lone}


def field_names(records: list[Record]) -> list[str]:
    """The keys that a message may list. One that only some records have may be an id."""
    counts = Counter(".".join(keys_along(path)) for record in records for path in record)
    return [name for name, count in counts.items() if count == len(records) > 1 and _NAME.fullmatch(name)]


def records_table(records: list[Record], paths: dict[str, Path], *, nested: bool = True) -> pa.Table:
    """All as text; with `nested`, a list as a list of texts."""

    def column(path: Path) -> pa.Array:
        values = [record.get(path) for record in records]
        if nested and EACH_ITEM in path:
            values = [
                value or _other_items(record, path) for value, record in zip(values, records, strict=True)
            ]
        if nested and any(isinstance(value, list) for value in values):
            with suppress(pa.ArrowException):  # lists mixed with single values
                return pa.array([_as_texts(value) for value in values])
        return pa.array([_as_text(value) for value in values], pa.string())

    return pa.table({name: column(path) for name, path in paths.items()})


def _other_items(record: Record, path: Path) -> list[Any]:
    """Where no item of a list has the field. Some writers give a list of one object as that object."""
    outer = path[: path.index(EACH_ITEM)]
    if outer not in record and any(own[: len(outer)] == outer for own in record):
        return [record.get(tuple(keys_along(path)))]
    return [None] * len(record.get(outer) or ())


def _as_text(value: Any) -> str | None:
    # A fourth decimal keeps 1.234 from being taken for a grouped thousand.
    return None if value is None else str(value) + "0" * (isinstance(value, Number) and value[-4:-3] == ".")


def _as_texts(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_texts(item) for item in value]
    if isinstance(value, dict):
        return {key: _as_texts(item) for key, item in value.items()}
    return _as_text(value)


def sample_records(block: Block, spellings: Iterable[str], origin: str) -> list[Record]:
    """The first records, and one with each needed key, since a rare key such as an order may come late."""
    data = block.data
    lines = data.splitlines() if len(data) < 1 << 16 else data.split(b"\n", _RECORDS_SAMPLED)[:-1]
    lines, lowered = lines[:_RECORDS_SAMPLED], data.lower()
    for name in spellings:
        key = f'"{name.rpartition(".")[2]}"'.encode()
        if (place := lowered.find(key)) > 0:
            filled = re.compile(re.escape(key) + _WITH_VALUE).search(lowered, place)
            place = filled.start() if filled else place
            lines.append(data[data.rfind(b"\n", 0, place) + 1 : data.find(b"\n", place) + 1 or None].rstrip())
    with suppress(InputError):
        return parse_lines(Block(b"\n".join(dict.fromkeys(lines or [data]))), origin)
    return parse_lines(block, origin)  # to name the line at fault
