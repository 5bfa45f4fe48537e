"""Text files: CSV and JSON, read whole or in blocks."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow as pa

from ..errors import InputError
from . import grid, lines, records, report_rows
from .blocks import Block, TextFile
from .cells import Column, is_list, is_text, pc
from .columns import Kind
from .encoding import unknown_encoding
from .formats import Load, Request, refuse_empty
from .paths import File
from .positions import PlacedLoad


def text_loads(file: File, request: Request) -> Iterator[Load]:
    text = TextFile(file, request.spelling.encoding, request.needs.spellings)
    head = text.head()
    if not (start := head.data.translate(None, b"\xef\xbb\xbf\0 \t\r\n")[:2]):
        refuse_empty(file)
    elif start.startswith((b"{", b"[{", b"[]")) or file.path.lower().endswith((".jsonl", ".ndjson")):
        whole = request.whole or records.is_one_document(head.data)
        yield from _whole_json(text, request) if whole else _json_lines(text, request)
    else:
        yield from _whole_csv(text, request) if request.whole else _csv_blocks(text, head, request)


def _layout(text: TextFile, head: Block, request: Request) -> tuple[grid.TextLayout, dict[str, Kind]]:
    """Also the columns to read."""
    spellings, origin = request.needs.spellings, text.file.name
    layout = grid.text_layout(head.data, request.spelling, spellings)
    if head.may_be_garbled and not ("".join(layout.names).isascii() or "".join(spellings).isascii()):
        raise unknown_encoding(origin)
    return layout, request.pick(layout.names, origin, layout.names if layout.is_header else ())


def _whole_csv(text: TextFile, request: Request) -> Iterator[Load]:
    whole, origin = text.whole(), text.file.name
    layout, _ = _layout(text, whole, request)
    rows = report_rows.aligned_rows(whole.data, layout, request.needs, origin)
    table = grid.table_of(layout.names, rows.values())
    yield PlacedLoad(
        partial(_readable, lambda: table, whole, request, origin),
        partial(grid.position_among, rows.items(), layout.names, "line {}".format),
    )


def _csv_blocks(text: TextFile, head: Block, request: Request) -> Iterator[Load]:
    if grid.may_lie_deeper(head.data, request.spelling, request.needs.spellings):
        head = text.head(long=True)
    layout, kinds = _layout(text, head, request)
    parser = lines.CsvParser(layout, kinds, text.file.name, request.max_short_rows)
    for block in text.blocks(layout.separator, layout.header_lines):
        load = partial(_readable, partial(parser.parse, block), block, request, text.file.name)
        yield PlacedLoad(load, partial(parser.position, block))


def _whole_json(text: TextFile, request: Request) -> Iterator[Load]:
    whole, origin, spellings = text.whole(), text.file.name, request.needs.spellings
    everything, position = records.parse_document(whole, spellings, origin)
    if not everything:
        return
    paths = records.paths_of(everything, spellings)
    picked = request.pick(list(paths), origin, records.field_names(everything))
    wanted = {name: paths[name] for name in picked}
    load = partial(records.records_table, everything, wanted, nested=not request.whole)
    yield PlacedLoad(partial(_readable, load, whole, request, origin), position)


def _json_lines(text: TextFile, request: Request) -> Iterator[Load]:
    origin, spellings, sample = text.file.name, request.needs.spellings, []
    for block in text.blocks():  # only as far as the last needed key, which is usually in the first record
        sample += records.sample_records(block, spellings, origin)
        with suppress(InputError):
            request.needs.pick(list(records.paths_of(sample, spellings)), origin)
            break
    parse, absent = None, []
    for block in text.blocks():
        if parse is None or any(key in block.data for key in absent):  # an optional key may come late too
            if parse:
                sample += records.sample_records(block, spellings, origin)
            paths = records.paths_of(sample, spellings)
            kinds = request.pick(list(paths), origin, records.field_names(sample))
            parse = records.json_parser(sample, {name: paths[name] for name in kinds}, kinds, origin)
            roles = request.needs.lenient().find(list(paths), origin)
            optional = (need.names[0] for need in request.needs.needs if not (need.fix or need.role in roles))
            absent = [f'"{name.rpartition(".")[2]}"'.encode() for name in optional]
        load = partial(_readable, partial(parse, block), block, request, origin)
        yield PlacedLoad(load, partial(records.line_position, block))


def _readable(load: Load, block: Block, request: Request, origin: str) -> pa.Table | pa.RecordBatch:
    """A wrong guess at the encoding would garble names unseen, whereas a time or a number would fail."""
    rows = load()
    if block.may_be_garbled:
        table = pa.table(rows)
        needs = request.needs.lenient()
        texts = tuple(need for need in needs.needs if need.role != "time" and need.kind != "number")
        for name in replace(needs, needs=texts).pick(table.column_names, origin):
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
