"""CSV in which a quote inside a quoted value is written \\", as Spark does, and not doubled."""

import pyarrow as pa

from ..parsing.cells import pc

_DOUBLED = r'(?:[^"]|"")*'
_ESCAPED = r'(?:[^"\\]|\\.)*'


def with_doubled_quotes(data: bytes, separator: str) -> bytes:
    """As standard CSV of the same length. `data` starts at a row, and may end within one.

    Text that is valid as standard CSV stays as it is, since a value may well end in a backslash.
    """
    if b'"' not in data or b'\\"' not in data:
        return data
    rows = data[: data.rfind(b"\n") + 1 or None]
    if _is_csv(rows, separator, _DOUBLED, open_end=False) or not _is_csv(
        rows, separator, _ESCAPED, open_end=True
    ):
        return data
    return b"\\\\".join(piece.replace(b'\\"', b'""') for piece in data.split(b"\\\\"))


def _is_csv(rows: bytes, separator: str, quoted: str, *, open_end: bool) -> bool:
    breaks = rf"\x{ord(separator):02x}\r\n"
    field = f'(?:"{quoted}"|[^"{breaks}]*)'
    last = f'(?:{field}|"{quoted})' if open_end else field
    return pc.match_substring_regex(pa.array([rows]), f"(?s)^(?:{field}[{breaks}])*{last}$")[0].as_py()
