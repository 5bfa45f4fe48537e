"""Bytes -> text."""

import codecs
from functools import lru_cache
from itertools import filterfalse, islice
from typing import NamedTuple

import chardet

from ...common.errors import InputError
from ..parsing.cells import TOTAL

_LINES_SAMPLED = 2000
_WIDE_BYTES_SAMPLED = 4096
# Only UTF-16 and UTF-32 have these bytes inside a letter.
_PUNCTUATION_TO_SPACES = bytes.maketrans(bytes([*range(0x30), *range(0x3A, 0x40)]), b" " * 0x36)
# On simulated reports with a few names each, chardet's wrong answers seldom passed these.
_LEAST_CONFIDENCE = 0.02
_SURE = 0.4  # the best confidence, times its lead over the next reading's
_ENOUGH_BYTES, _ENOUGH_LEAD = 12, 2  # with six Chinese letters or more, a smaller lead will do


class Encoding(NamedTuple):
    name: str
    sure: bool = True  # if not, the file is read only as long as the names taken from it are ASCII

    def to_utf8(self, data: bytes) -> bytes:
        if self.name == "utf-8":
            return data
        return data.decode(self.name, "strict" if self.sure else "replace").encode()


def encoding_of(data: bytes, spellings: frozenset[str]) -> Encoding | None:
    """None for ASCII, which most encodings share. `spellings` are the column names being looked for."""
    if data.isascii() and not is_wide(data):
        return None
    return _detected(_words(data), spellings)


@lru_cache(maxsize=64)  # a day's part files have the same few names
def _detected(sample: bytes, spellings: frozenset[str]) -> Encoding:
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )
    texts = [sample.decode(guess["encoding"] or "ascii", "replace") for guess in guesses]
    rival = next((g["confidence"] for g, text in zip(guesses, texts, strict=True) if text != texts[0]), 0)
    best = codecs.lookup(guesses[0]["encoding"] or "ascii").name.removesuffix("-sig")
    # No wrong reading spells a word that is expected.
    confirmed = any(name in texts[0].casefold() for name in spellings if not name.isascii())
    confirmed = confirmed or any(map(TOTAL.fullmatch, texts[0].splitlines()))
    return Encoding(best, confirmed or _is_sure(best, guesses[0]["confidence"], rival, sample))


def _is_sure(best: str, confidence: float, rival: float, sample: bytes) -> bool:
    if best == "cp1252":  # a few accents earn little confidence; but damaged UTF-8 passes for them too
        return sample.decode(errors="ignore").isascii()
    enough = sum(byte > 0x7F for byte in sample) >= _ENOUGH_BYTES and confidence > _ENOUGH_LEAD * rival
    return confidence > _LEAST_CONFIDENCE and (enough or confidence**2 > _SURE * rival)


def _words(data: bytes) -> bytes:
    """Each word that is not ASCII, once: chardet judges prose, and a table is mostly digits and repeats."""
    if is_wide(data):
        return data[:_WIDE_BYTES_SAMPLED]
    lines = b"\n".join(islice(filterfalse(bytes.isascii, data.splitlines()), _LINES_SAMPLED))
    return b"\n".join(
        dict.fromkeys(filterfalse(bytes.isascii, lines.translate(_PUNCTUATION_TO_SPACES).split()))
    )


def is_wide(data: bytes) -> bool:
    """UTF-16 and UTF-32 write ASCII with zero bytes."""
    start = data[:1000]
    return start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or start.count(0) * 4 > len(start)


def unknown_encoding(origin: str) -> InputError:
    return InputError(
        f"{origin}: the text is not UTF-8, and its encoding cannot be told for sure; set encoding ="
        ' "gbk", "big5", "cp932", "cp949", "cp1251", "cp1252" or whichever it was saved in'
    )
