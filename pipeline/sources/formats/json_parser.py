"""Blocks of JSON Lines -> Arrow tables, by Arrow's own parser wherever it can."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import json as arrow_json

from ..parsing.columns import Kind
from ..parsing.lists import nested_field
from .blocks import Block
from .json_records import EACH_ITEM, Number, Path, Record, keys_along, parse_lines, records_table


def json_parser(
    sample: list[Record], paths: dict[str, Path], kinds: dict[str, Kind], origin: str
) -> Callable[[Block], pa.Table]:
    """Arrow must be told each field's JSON type. A block that departs from the sample's is read as text."""
    tree: dict[str, Any] = {}
    for name, path in paths.items():
        branch = tree
        for key in path[:-1]:
            branch = branch.setdefault(key, {})
        values = [record.get(path) for record in sample]
        if EACH_ITEM in path:
            values = [item for items in values for item in items or ()]
        branch[path[-1]] = _json_type(values, kinds[name])
    options = arrow_json.ParseOptions(
        explicit_schema=pa.schema([(key, _type_of(branch)) for key, branch in tree.items()]),
        unexpected_field_behavior="ignore",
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
    column = table[path[0]]
    return nested_field(column.combine_chunks(), keys_along(path[1:])) if path[1:] else column


def _json_type(values: list[Any], kind: Kind) -> pa.DataType:
    values = [value for value in values if value is not None]
    if values and all(isinstance(value, list) for value in values):
        return pa.list_(_json_type([item for value in values for item in value], kind))
    if values and all(isinstance(value, dict) for value in values):
        keys = dict.fromkeys(key for value in values for key in value)
        return pa.struct([(key, _json_type([value.get(key) for value in values], kind)) for key in keys])
    if values and isinstance(values[0], bool):
        return pa.bool_()
    if not (values or kind == "number") or not all(isinstance(value, Number) for value in values):
        return pa.string()
    if kind == "number" or not all(value.lstrip("-").isdigit() for value in values):
        return pa.float64()
    return pa.uint64() if any(int(value) >= 1 << 63 for value in values) else pa.int64()


def _type_of(branch: Any) -> pa.DataType:
    if not isinstance(branch, dict):
        return branch
    if EACH_ITEM in branch:
        return pa.list_(_type_of(branch[EACH_ITEM]))
    return pa.struct([(key, _type_of(inner)) for key, inner in branch.items()])
