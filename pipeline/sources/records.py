"""JSON records. A nested field is the column `outer.inner`."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from ..errors import InputError
from .columns import Kind
from .lines import Parser

Record = dict[tuple[str, ...], Any]

_RECORDS_SAMPLED = 200


class _Number(str):
    """A number as it was written, so that an id keeps every digit."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number, strict=False)


def parse_records(text: str, origin: str) -> list[Record]:
    """One to a line, or all in one array."""
    text, records = text.lstrip("\ufeff \r\n"), []
    for piece in [text] if text.startswith("[") else text.replace("\r", "\n").split("\n"):
        try:
            value = _DECODER.decode(piece) if piece.strip() else []
            records += [
                dict(_leaves(record, ())) for record in (value if isinstance(value, list) else [value])
            ]
        except (ValueError, AttributeError, RecursionError):
            raise InputError(
                f"{origin}: {piece[:80]!r} is not a whole JSON record; is it cut short?"
            ) from None
    return records


def _leaves(record: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, key))
        else:
            yield (*path, key), value


def paths_of(records: Iterable[Record]) -> dict[str, tuple[str, ...]]:
    return {".".join(path): path for path in dict.fromkeys(path for record in records for path in record)}


def records_table(records: list[Record], paths: dict[str, tuple[str, ...]]) -> pa.Table:
    def as_text(value: Any) -> str | None:
        # A fourth decimal keeps 1.234 from being taken for a grouped thousand.
        return (
            None if value is None else str(value) + "0" * (isinstance(value, _Number) and value[-4:-3] == ".")
        )

    return pa.table(
        {name: pa.array([as_text(r.get(path)) for r in records], pa.string()) for name, path in paths.items()}
    )


def json_parser(
    sample: list[Record], paths: dict[str, tuple[str, ...]], kinds: dict[str, Kind], origin: str
) -> Parser:
    """Arrow must be told each field's JSON type. A block that departs from the sample's is read as text."""
    tree: dict[str, Any] = {}
    for name, path in paths.items():
        branch = tree
        for key in path[:-1]:
            branch = branch.setdefault(key, {})
        branch[path[-1]] = _json_type(
            [v for record in sample if (v := record.get(path)) is not None], kinds[name]
        )
    options = arrow_json.ParseOptions(
        explicit_schema=pa.schema(_fields(tree)), unexpected_field_behavior="ignore"
    )

    def parse(block: bytes) -> pa.Table:
        with suppress(pa.ArrowInvalid):
            whole = arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1)
            return arrow_json.read_json(pa.BufferReader(block), whole, options)  # pyright: ignore[reportArgumentType]
        return records_table(parse_records(block.decode(), origin), paths)

    return parse


def _json_type(values: list[Any], kind: Kind) -> pa.DataType:
    if values and isinstance(values[0], bool):
        return pa.bool_()
    if not all(isinstance(value, _Number) for value in values):
        return pa.string()
    if kind == "number" or not all(value.lstrip("-").isdigit() for value in values):
        return pa.float64()
    return pa.uint64() if any(int(value) >= 1 << 63 for value in values) else pa.int64()


def _fields(tree: dict[str, Any]) -> list[tuple[str, pa.DataType]]:
    return [(key, pa.struct(_fields(kind)) if isinstance(kind, dict) else kind) for key, kind in tree.items()]


def sample_records(block: bytes, spellings: Iterable[str], origin: str) -> list[Record]:
    """The first records, and one with each needed key, since a rare key such as an order may come late."""
    lines = (
        block.splitlines()[:_RECORDS_SAMPLED]
        if len(block) < 1 << 16
        else block.split(b"\n", _RECORDS_SAMPLED)[:-1]
    )
    lowered = block.lower()
    for spelling in spellings:
        if (place := lowered.find(f'"{spelling.rpartition(".")[2]}"'.encode())) > 0:
            lines.append(block[block.rfind(b"\n", 0, place) + 1 : block.find(b"\n", place) + 1 or None])
    return parse_records(b"\n".join(lines or [block]).decode(), origin)
