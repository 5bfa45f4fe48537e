"""A text file, in UTF-8, cut into blocks of whole rows that can be parsed side by side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import pyarrow as pa

from ...common.errors import InputError
from ...common.limits import MAX_LINE_BYTES
from .compression import all_of, unpacked
from .encoding import Encoding, encoding_of, is_wide
from .file import File
from .quoting import with_doubled_quotes

_BLOCK_BYTES = 16 << 20
_SMALL_BLOCK_BYTES = 1 << 20  # the first, so that a look at the first rows is cheap; and the least
_HEAD_BYTES = 1 << 16
_LONGEST_HEAD = 16 << 20


@dataclass(frozen=True)
class Block:
    data: bytes
    is_last: bool = True
    may_be_garbled: bool = False  # its encoding is a guess
    lines_before: Callable[[], int] = int  # reads the file again

    def line(self, own_number: int) -> str:
        return f"line {self.lines_before() + own_number}"


class TextFile:
    def __init__(self, file: File, encoding: str | None) -> None:
        self.file = file
        self._stated = Encoding(encoding) if encoding else None

    @cached_property
    def _encoding(self) -> Encoding | None:
        """None while all is ASCII: the first block with other bytes then tells."""
        return self._stated or encoding_of(self._raw_head(_HEAD_BYTES))

    def _raw_head(self, size: int) -> bytes:
        """Two lines at least, if the file has them."""
        with unpacked(self.file) as stream:
            head = stream.read(size)
            while len(head) == size < _LONGEST_HEAD and head.count(b"\n") < 2:
                head, size = head + stream.read(size), size * 2
        if len(head) == size and (end := max(head.rfind(b"\n"), head.rfind(b"\r"))) > 0:
            return head[: end + end % 2]  # whole characters, in UTF-16 too
        return head

    def head(self, *, long: bool = False) -> Block:
        data = self._raw_head(_SMALL_BLOCK_BYTES if long else _HEAD_BYTES)
        return _decoded(data, self._encoding or encoding_of(data))

    def whole(self) -> Block:
        data = all_of(self.file)
        return _decoded(data, self._stated or encoding_of(data))

    def blocks(self, separator: str | None = None, skipped_lines: int = 0) -> Iterator[Block]:
        """`separator` is for CSV, whose quoted values may hold line breaks."""

        def lines_before(index: int) -> int:
            earlier = islice(self.blocks(separator, skipped_lines), index)
            return skipped_lines + sum(len(block.data.splitlines()) for block in earlier)

        encoding = self._encoding
        with unpacked(self.file) as stream:
            if encoding and encoding.sure and encoding.name != "utf-8":  # UTF-16 has other line breaks
                stream, encoding = (
                    pa.transcoding_input_stream(stream, encoding.name, "utf-8"),
                    Encoding("utf-8"),
                )
            for index, (data, is_last) in enumerate(self._cut(stream, separator, skipped_lines)):
                encoding = encoding or encoding_of(data)
                yield replace(
                    _decoded(data, encoding), is_last=is_last, lines_before=partial(lines_before, index)
                )

    def _cut(self, stream: Any, separator: str | None, skipped_lines: int) -> Iterator[tuple[bytes, bool]]:
        small = min(_SMALL_BLOCK_BYTES, _BLOCK_BYTES)
        rest, wanted, is_last = _after_lines(stream, skipped_lines), small, False
        while not is_last:
            data, ahead = rest + stream.read(wanted), stream.read(small)
            if is_last := len(ahead) < small:
                data += ahead
            standard = with_doubled_quotes(data, separator) if separator else data
            end = len(data) if is_last else _last_row_end(standard, quoted=bool(separator))
            if len(data) - end > MAX_LINE_BYTES:
                raise InputError(
                    f"{self.file.name} has a line of over {MAX_LINE_BYTES >> 20} MB; is it a text file?"
                )
            rest, wanted = data[end:] + ahead, _BLOCK_BYTES - small
            if end and not (block := standard[:end]).isspace():
                yield block, is_last


def _decoded(data: bytes, encoding: Encoding | None) -> Block:
    if encoding is None:
        return Block(data)
    if is_wide(data := encoding.to_utf8(data)):
        raise UnicodeError
    return Block(data, may_be_garbled=not encoding.sure)


def _after_lines(stream: Any, count: int) -> bytes:
    """Reads past that many lines, and returns what was read beyond them."""
    data = b""
    while count and len(data.splitlines()) <= count and (more := stream.read(len(data) or _HEAD_BYTES)):
        data += more
    return b"".join(data.splitlines(keepends=True)[count:])


def _last_row_end(data: bytes, *, quoted: bool) -> int:
    """A line break after an odd number of quotes is inside a value."""
    end = last = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
    quotes = data.count(b'"', 0, end) if quoted and b'"' in data else 0
    while quotes % 2 and end:
        earlier = data.rfind(b"\n", 0, data.rfind(b'"', 0, end)) + 1
        quotes -= data.count(b'"', earlier, end)
        end = earlier
    return end or last
