"""Business lines, models and slice values: tidied and renamed, once per distinct value."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import date
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from ...common.limits import MAX_NAME_LENGTH, MAX_SPELLINGS
from ...config.sources import Renaming
from .cells import BadValueError, Column, coded, dictionary, pc
from .decimals import BITS, PADDED_WHOLE, as_text

BLANK = "(blank)"
NO_NAME = frozenset({"", "-", "--", "\\N", "null", "NULL", "nan", "NaN"})  # "NA" and "none" may be names
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\ufeff]")
_LINE_BREAK = re.compile(r"[\r\n]")
_NARROW = {code + 0xFEE0: code for code in range(128) if chr(code).isalnum()}  # from full-width letters


@lru_cache(maxsize=1 << 14, typed=True)
def tidy(value: Any) -> str:
    """One spelling for a name, whether a file stores 17, 17.0, " 17" or "17.00"."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value in BITS:
        return BITS[value]
    if isinstance(value, bool):
        return str(value).lower()
    text = " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", str(value))).translate(_NARROW).split())
    if isinstance(value, float):
        text = text.removesuffix(".0")
    return BLANK if value is None or text in NO_NAME else re.sub(PADDED_WHOLE, r"\1\2", text)


def read_names(column: Column) -> Column:
    column = coded(column)
    if len(column.dictionary) > MAX_SPELLINGS:
        raise BadValueError(f"has over {MAX_SPELLINGS:,} different values; is it an id?")
    values = as_text(column.dictionary) if pa.types.is_decimal(column.dictionary.type) else column.dictionary
    written, indices = values.to_pylist(), column.indices
    for code, value in enumerate(written):
        # Two stray quotes in a CSV file make one value of whole rows, which must not be stored.
        if (
            isinstance(value, str)
            and _LINE_BREAK.search(value.strip())
            and code in indices.unique().to_pylist()
        ):
            raise BadValueError(
                "holds a name that spans a line break; is there a stray quote?", example=value
            )
    names = [tidy(value) for value in written]
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(names))
        names.append(BLANK)
    return dictionary(indices, pa.array(names, pa.string()))


def renamed(
    names: Column, rules: Mapping[str, Sequence[Renaming]], day_indices: np.ndarray, days: Sequence[date]
) -> Column:
    """An exact entry wins over a pattern, and an earlier pattern over a later one."""
    rules = {tidy(key): entries for key, entries in rules.items()}
    rules = {form: entries for key, entries in rules.items() for form in whole_forms(key)} | rules
    patterns = [key for key in rules if set(key) & set("*?[")]

    def new_name(name: str, day: date) -> str:
        keys = [name] * (name in rules) + [pattern for pattern in patterns if fnmatchcase(name, pattern)]
        return next((e.name for key in keys for e in rules[key] if e.first <= day <= e.last), name)

    old = names.dictionary.to_pylist()
    dated = any((e.first, e.last) != (date.min, date.max) for entries in rules.values() for e in entries)
    if len(days) == 1 or not dated:
        return dictionary(names.indices, pa.array([new_name(name, days[0]) for name in old], pa.string()))
    pairs = pa.array(day_indices.astype(np.int64) * len(old) + names.indices.to_numpy()).dictionary_encode()
    new = [new_name(old[pair % len(old)], days[pair // len(old)]) for pair in pairs.dictionary.to_pylist()]
    distinct = pa.array(new, pa.string()).dictionary_encode()
    return dictionary(distinct.indices.take(pairs.indices), distinct.dictionary)


def within_limits(names: Column, most: int) -> Column:
    """Values that no row uses, such as excluded ones, do not count."""
    longest = pc.max(pc.utf8_length(names.dictionary)).as_py() or 0
    if len(names.dictionary) <= most and longest <= MAX_NAME_LENGTH:
        return names
    names = names.dictionary_decode().dictionary_encode()
    used = names.dictionary.to_pylist()
    if len(used) > most:
        raise BadValueError(f"has over {most:,} different values; is it an id?", example=used[0])
    if long := [name for name in used if len(name) > MAX_NAME_LENGTH]:
        raise BadValueError(
            f"holds a name longer than {MAX_NAME_LENGTH} characters; shorten it with `rename`",
            example=long[0],
        )
    return names


def whole_forms(name: str) -> list[str]:
    """17 and 17.0, since pandas writes integers as floats once one is blank."""
    whole = re.fullmatch(r"(-?\d+)(?:\.0)?", name)
    return [whole[1], f"{whole[1]}.0"] if whole else []
