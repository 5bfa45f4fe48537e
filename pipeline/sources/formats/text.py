"""Text files: CSV and JSON, read whole or in blocks."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow as pa

from ...common.errors import InputError
from ..parsing.cells import Column, is_list, is_text, pc
from ..parsing.columns import ColumnSpec, ColumnSpecs, Kind, plain
from ..parsing.positions import PlacedLoad
from . import csv_logs, csv_reports, grid, json_records
from .blocks import Block, TextFile
from .encoding import unknown_encoding
from .file import File, refuse_empty
from .json_parser import json_parser
from .read_spec import Load, ReadSpec


def text_loads(file: File, read_spec: ReadSpec) -> Iterator[Load]:
    text = TextFile(file, read_spec.options.encoding)
    head = text.head()
    if not (start := head.data.translate(None, b"\xef\xbb\xbf\0 \t\r\n")[:2]):
        refuse_empty(file)
    elif start.startswith((b"{", b"[{", b"[]")) or file.path.lower().endswith((".jsonl", ".ndjson")):
        whole = read_spec.whole or json_records.is_one_document(head.data)
        yield from _whole_json(text, read_spec) if whole else _json_lines(text, read_spec)
    else:
        yield from _whole_csv(text, read_spec) if read_spec.whole else _csv_blocks(text, head, read_spec)


def _layout(text: TextFile, head: Block, read_spec: ReadSpec) -> tuple[grid.TextLayout, dict[str, Kind]]:
    """Also the columns to read."""
    spellings, origin = read_spec.specs.spellings, text.file.name
    layout = grid.text_layout(head.data, read_spec.options, spellings)
    foreign = {name for name in spellings if not name.isascii()}
    garbled = head.may_be_garbled and not "".join(layout.names).isascii()
    if garbled and foreign and foreign.isdisjoint(map(plain, layout.names)):  # they may be there, misread
        raise unknown_encoding(origin)
    return layout, read_spec.pick(layout.names, origin, layout.names if layout.is_header else ())


def _whole_csv(text: TextFile, read_spec: ReadSpec) -> Iterator[Load]:
    whole, origin = text.whole(), text.file.name
    layout, _ = _layout(text, whole, read_spec)
    rows = csv_reports.aligned_rows(whole.data, layout, read_spec.specs, origin)
    table = grid.table_of(layout.names, rows.values())
    yield PlacedLoad(
        partial(_readable, lambda: table, whole, read_spec, origin),
        partial(grid.position_among, rows.items(), layout.names, "line {}".format),
    )


def _csv_blocks(text: TextFile, head: Block, read_spec: ReadSpec) -> Iterator[Load]:
    if grid.may_lie_deeper(head.data, read_spec.options, read_spec.specs.spellings):
        head = text.head(long=True)
    layout, kinds = _layout(text, head, read_spec)
    parser = csv_logs.CsvParser(layout, kinds, text.file.name, read_spec.max_short_rows)
    for block in text.blocks(layout.separator, layout.header_lines):
        load = partial(_readable, partial(parser.parse, block), block, read_spec, text.file.name)
        yield PlacedLoad(load, partial(parser.position, block))


def _whole_json(text: TextFile, read_spec: ReadSpec) -> Iterator[Load]:
    whole, origin, spellings = text.whole(), text.file.name, read_spec.specs.spellings
    everything, position = json_records.parse_document(whole, spellings, origin)
    if not everything:
        return
    paths = json_records.paths_of(everything, spellings)
    picked = read_spec.pick(list(paths), origin, json_records.field_names(everything))
    wanted = {name: paths[name] for name in picked}
    load = partial(json_records.records_table, everything, wanted, nested=not read_spec.whole)
    yield PlacedLoad(partial(_readable, load, whole, read_spec, origin), position)


def _json_lines(text: TextFile, read_spec: ReadSpec) -> Iterator[Load]:
    origin, spellings, sample = text.file.name, read_spec.specs.spellings, _json_sample(text, read_spec.specs)
    parse, absent = None, []
    for block in text.blocks():
        if parse is None or any(key in block.data for key in absent):  # an optional key may come late too
            if parse:
                sample += json_records.sample_records(block, spellings, origin)
            paths = json_records.paths_of(sample, spellings)
            kinds = read_spec.pick(list(paths), origin, json_records.field_names(sample))
            parse = json_parser(sample, {name: paths[name] for name in kinds}, kinds, origin)
            roles = read_spec.specs.lenient().find(list(paths), origin)
            absent = [
                _json_key(spec) for spec in read_spec.specs.specs if not (spec.fix or spec.role in roles)
            ]
        load = partial(_readable, partial(parse, block), block, read_spec, origin)
        yield PlacedLoad(load, partial(json_records.line_position, block))


def _json_sample(text: TextFile, specs: ColumnSpecs) -> list[json_records.Record]:
    """From as far as the last needed key, which is usually in the first record.

    Writers leave out a null, so an amount's key may first come with the first order. Until then the amounts
    are blank, not unknown.
    """
    origin, sample = text.file.name, []
    awaited: list[bytes] | None = None  # the keys of amounts, once all else is found
    for block in text.blocks():
        if awaited is None or any(key in block.data for key in awaited):
            sample += json_records.sample_records(block, specs.spellings, origin)
            with suppress(InputError):
                roles = specs.find(list(json_records.paths_of(sample, specs.spellings)), origin)
                amounts = [spec for spec in specs.specs if spec.role.startswith("amount:")]
                awaited = [_json_key(spec) for spec in amounts if spec.role not in roles and not specs.strict]
        if awaited == []:
            break
    return sample


def _json_key(spec: ColumnSpec) -> bytes:
    return f'"{spec.names[0].rpartition(".")[2]}"'.encode()


def _readable(load: Load, block: Block, read_spec: ReadSpec, origin: str) -> pa.Table | pa.RecordBatch:
    """A wrong guess at the encoding would garble names unseen, whereas a time or a number would fail."""
    rows = load()
    if block.may_be_garbled:
        table = pa.table(rows)
        specs = read_spec.specs.lenient()
        texts = tuple(
            spec for spec in specs.specs if spec.role not in ("time", "request") and spec.kind != "number"
        )
        for name in replace(specs, specs=texts).pick(table.column_names, origin):
            if not all(map(_is_ascii, table[name].chunks)):
                raise unknown_encoding(f"{origin}, column {name!r}")
    return rows


def _is_ascii(cells: Column) -> bool:
    if pa.types.is_dictionary(cells.type):
        return _is_ascii(cells.dictionary_decode())
    if is_list(cells):
        return _is_ascii(cells.flatten())
    if pa.types.is_struct(cells.type):
        return all(map(_is_ascii, cells.flatten()))
    return not (is_text(cells) and pc.string_is_ascii(cells).false_count)
