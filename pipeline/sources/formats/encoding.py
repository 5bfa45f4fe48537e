"""Bytes -> text."""

import codecs
import re
from functools import lru_cache
from itertools import filterfalse, islice
from typing import NamedTuple

import chardet

from ...common.errors import InputError

_LINES_SAMPLED = 2000
_WIDE_BYTES_SAMPLED = 4096
_BETWEEN_WORDS = re.compile(rb"[\x00-/:-?]")  # only UTF-16 and UTF-32 have these bytes inside a letter


class Encoding(NamedTuple):
    name: str
    sure: bool = True  # if not, the file is read only as long as the names taken from it are ASCII

    def to_utf8(self, data: bytes) -> bytes:
        if self.name == "utf-8":
            return data
        return data.decode(self.name, "strict" if self.sure else "replace").encode()


def encoding_of(data: bytes) -> Encoding | None:
    """None for ASCII, which most encodings share."""
    if is_wide(data):
        return _detected(data[:_WIDE_BYTES_SAMPLED])
    if data.isascii():
        return None
    # chardet judges prose, and a table is mostly digits and repeats, so it gets each other word once.
    lines = b"\n".join(islice(filterfalse(bytes.isascii, data.splitlines()), _LINES_SAMPLED))
    return _detected(b"\n".join(dict.fromkeys(filterfalse(bytes.isascii, _BETWEEN_WORDS.split(lines)))))


@lru_cache(maxsize=64)  # a day's part files have the same few names
def _detected(sample: bytes) -> Encoding:
    found = chardet.detect(
        sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, compat_names=False
    )
    name = codecs.lookup(found["encoding"] or "ascii").name.removesuffix("-sig")
    return Encoding(name, sure=found["confidence"] > chardet.MINIMUM_THRESHOLD)


def is_wide(data: bytes) -> bool:
    """UTF-16 and UTF-32 write ASCII with zero bytes."""
    start = data[:1000]
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or start.count(0) * 4 > len(start)


def unknown_encoding(origin: str) -> InputError:
    return InputError(
        f"{origin}: the text is not UTF-8, and its encoding cannot be told for sure; set encoding ="
        ' "gbk", "big5", "cp932", "cp949", "cp1251", "cp1252" or whichever it was saved in',
        setting="encoding",
    )
