"""A file's bytes, unpacked."""

from typing import Any

import pyarrow as pa

from ...common.errors import InputError
from ...common.limits import MAX_REPORT_BYTES
from .file import File

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh": "bz2", b"\x04\x22\x4d\x18": "lz4"}
# Hadoop frames these in its own way, with no signature, so only the name tells.
_HADOOP_CODECS = ("lz4", "snappy", "deflate", "lzo", "lzo_deflate")
_UNREAD = {b"\xfd7zX": "xz-compressed", b"Obj\x01": "an Avro file", b"SEQ\x06": "a Hadoop SequenceFile"}
_FIX = 'write it as Parquet, or as text with gzip or zstd, or read it as a `table` with engine = "spark"'


def unpacked(file: File) -> Any:
    stream = file.open()
    start = stream.read(4)
    stream.seek(0)
    codec: Any = next((codec for signature, codec in _CODECS.items() if start.startswith(signature)), None)
    if codec:
        return pa.CompressedInputStream(stream, codec)
    extension = file.path.rpartition(".")[2].lower()
    kind = f"compressed with Hadoop's {extension} codec" if extension in _HADOOP_CODECS else None
    if kind := _UNREAD.get(start, kind):
        stream.close()
        raise InputError(f"{file.name} is {kind}, which aucwatch cannot read; {_FIX}")
    return stream


def all_of(file: File) -> bytes:
    with unpacked(file) as stream:
        pieces, size = [], 0
        while piece := stream.read(1 << 20):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_REPORT_BYTES:
                raise InputError(
                    f"{file.name} is over {MAX_REPORT_BYTES >> 20} MB, too large for a report or one JSON"
                    " document; a log needs `scores` or a `click` column, as CSV, JSON Lines, Parquet or ORC"
                )
    return b"".join(pieces)
