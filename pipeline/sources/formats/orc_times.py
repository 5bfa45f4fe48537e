"""The times in an ORC file that Spark wrote.

Spark's TIMESTAMP is an instant, but ORC gives it back on the wall clock of the JVM that wrote it. That zone
is in each stripe's footer, which Arrow does not show, so the few fields that lead to it are read here.
"""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from ..parsing.cells import Column, flags
from ..parsing.zones import to_instants

# Field numbers in ORC's protobuf messages.
_TAIL_FOOTER, _FOOTER_STRIPES, _WRITER_ZONE = 2, 3, 3
_STRIPE_OFFSET, _STRIPE_INDEX_BYTES, _STRIPE_DATA_BYTES, _STRIPE_FOOTER_BYTES = 1, 2, 3, 4
_VARINT, _FIXED_64, _SIZED = 0, 1, 2


class SparkTimes:
    def __init__(self, reader: Any, stream: Any, fields: Mapping[str, Any], as_instants: bool) -> None:
        self._naive = [
            name
            for name, field in fields.items()
            if (field.metadata or {}).get(b"spark.sql.catalyst.type") == b"timestamp_ntz"
        ]
        by_spark = as_instants and b"org.apache.spark.version" in reader.metadata
        self._instants = [
            name for name, field in fields.items() if by_spark and field.type == pa.timestamp("ns")
        ]
        self._zone = _writer_zone(reader, stream) if self._instants and reader.nstripes else None

    def restored(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        for index, name in enumerate(rows.schema.names):
            if name in self._naive:  # stored as microseconds, which would pass for an epoch time
                rows = rows.set_column(index, name, rows[name].cast(pa.timestamp("us")))
            elif name in self._instants and self._zone:
                rows = rows.set_column(index, name, _instants(rows[name], self._zone))
        return rows


def _instants(wall: Column, zone: str) -> Column:
    ticks = to_instants(zone, wall.view(pa.int64()).fill_null(0).to_numpy(), 10**9)
    return pa.array(ticks, pa.timestamp("ns", "UTC"), mask=flags(wall.is_null()) if wall.null_count else None)


def _writer_zone(reader: Any, stream: Any) -> str | None:
    footer = dict(_fields(reader.reader.serialized_file_tail()))[_TAIL_FOOTER]
    stripe = dict(_fields(next(value for number, value in _fields(footer) if number == _FOOTER_STRIPES)))
    start = sum(stripe.get(number, 0) for number in (_STRIPE_OFFSET, _STRIPE_INDEX_BYTES, _STRIPE_DATA_BYTES))
    packed = stream.read_at(stripe[_STRIPE_FOOTER_BYTES], start)
    fields = _fields(_unpacked(packed, reader.compression, reader.compression_size))
    return next((value.decode() for number, value in fields if number == _WRITER_ZONE), None)


def _unpacked(packed: bytes, compression: str, most_bytes: int) -> bytes:
    if compression == "UNCOMPRESSED":
        return packed
    chunks = []
    while packed:
        size, as_it_is = divmod(int.from_bytes(packed[:3], "little"), 2)
        chunk, packed = packed[3 : 3 + size], packed[3 + size :]
        chunks.append(chunk if as_it_is else _decompressed(chunk, compression, most_bytes))
    return b"".join(chunks)


def _decompressed(chunk: bytes, compression: str, most_bytes: int) -> bytes:
    if compression == "ZLIB":
        return zlib.decompress(chunk, wbits=-15)
    if compression == "ZSTD":
        return pa.CompressedInputStream(pa.BufferReader(chunk), "zstd").read()
    if compression == "SNAPPY":
        return pa.decompress(chunk, _varint(chunk, 0)[0], "snappy", asbytes=True)
    # LZ4 does not give its length, so the last chunk ends in spare bytes, which come after the zone.
    return pa.decompress(chunk, most_bytes, "lz4_raw", asbytes=True)


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        if tag % 8 == _VARINT:
            value, position = _varint(message, position)
        else:
            size, position = (
                _varint(message, position)
                if tag % 8 == _SIZED
                else (8 if tag % 8 == _FIXED_64 else 4, position)
            )
            value, position = message[position : position + size], position + size
        yield tag // 8, value


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while data[position] >= 0x80:
        value, shift, position = value | (data[position] & 0x7F) << shift, shift + 7, position + 1
    return value | data[position] << shift, position + 1
