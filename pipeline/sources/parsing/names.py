"""Business lines, models and slice values: tidied, renamed and filtered, once per distinct value."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from ....models.results import DayResults
from ...common.errors import InputError
from ...common.limits import MAX_NAME_LENGTH, MAX_SPELLINGS
from ...config.sources import Renaming, Scalar
from .cells import BadValueError, Column, coded, dictionary, flags, is_text, pc
from .decimals import BITS, PADDED_WHOLE, as_text, common_scale, without_padding

BLANK = "(blank)"
_NO_NAME = frozenset({"", "-", "--", "\\N", "null", "NULL", "nan", "NaN"})  # "NA" and "none" may be names
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\ufeff]")
_NARROW = {code + 0xFEE0: code for code in range(128) if chr(code).isalnum()}  # from full-width letters
_SPELLINGS = (("1", "1.0", "true"), ("0", "0.0", "false"))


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
    return BLANK if value is None or text in _NO_NAME else re.sub(PADDED_WHOLE, r"\1\2", text)


def read_names(column: Column) -> Column:
    column = coded(column)
    if len(column.dictionary) > MAX_SPELLINGS:
        raise BadValueError(f"has over {MAX_SPELLINGS:,} different values; is it an id?")
    values = as_text(column.dictionary) if pa.types.is_decimal(column.dictionary.type) else column.dictionary
    names, indices = [tidy(value) for value in values.to_pylist()], column.indices
    if indices.null_count:
        indices = indices.cast(pa.int32()).fill_null(len(names))
        names.append(BLANK)
    return dictionary(indices, pa.array(names, pa.string()))


def renamed(
    names: Column, rules: Mapping[str, Sequence[Renaming]], day_indices: np.ndarray, days: Sequence[date]
) -> Column:
    """An exact entry wins over a pattern, and an earlier pattern over a later one."""
    rules = {tidy(key): entries for key, entries in rules.items()}
    rules = {form: entries for key, entries in rules.items() for form in _whole_forms(key)} | rules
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


def matching(column: Column, values: Sequence[Scalar]) -> np.ndarray:
    """The rows that hold one of the values, in any letter case; 1 is also true, and `*` is a wildcard."""
    wanted = [tidy(value).lower() for value in values]
    wanted += [form for value in wanted for form in _whole_forms(value)]
    wanted += [form for forms in _SPELLINGS if set(forms) & set(wanted) for form in forms]
    if pa.types.is_integer(column.type) and not any("*" in value for value in wanted):
        limits = np.iinfo(str(column.type))
        numbers = {int(value) for value in wanted if re.fullmatch(r"-?\d+", value)}
        numbers = [number for number in numbers if limits.min <= number <= limits.max]
        if len(numbers) == 1 and not column.null_count:
            return column.to_numpy() == numbers[0]
        return flags(pc.is_in(column, pa.array(numbers + [None] * (BLANK in wanted), column.type)))
    column = coded(column)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column.dictionary)))
    if not is_text(column.dictionary):
        wanted += [value.rstrip("0") for value in wanted if re.fullmatch(r"-?\d+\.\d+", value)]
    elif (numbers := [value for value in values if isinstance(value, float)]) and (
        scale := common_scale(text)
    ):
        padded = [f"{number:.{scale}f}" for number in numbers if round(number, scale) == number]
        wanted += [number.replace(".", mark) for number in padded for mark in ".,"]
    if any(map(_whole_forms, wanted)):
        text = without_padding(text)
    if BLANK in wanted:
        wanted += [name.lower() for name in _NO_NAME]
    found = pc.is_in(text, pa.array(wanted, pa.string()))
    for value in wanted:
        if "*" in value:
            pattern = ".*".join(re.escape(piece).replace("\\ ", " ") for piece in value.split("*"))
            found = pc.or_(found, pc.match_substring_regex(text, f"^{pattern}$"))
    return flags(found.take(column.indices).fill_null(BLANK in wanted))


def _whole_forms(name: str) -> list[str]:
    """17 and 17.0, since pandas writes integers as floats once one is blank."""
    whole = re.fullmatch(r"(-?\d+)(?:\.0)?", name)
    return [whole[1], f"{whole[1]}.0"] if whole else []


def likeness(name: str) -> str:
    """Equal for names that differ only in case or punctuation."""
    return re.sub(r"(?<!\d)[\W_]|[\W_](?!\d)", "", name.casefold())


def with_sound_names(days: Iterable[DayResults], origin: str) -> Iterator[DayResults]:
    """Refuses a column that names nothing, and points out what looks like one name written two ways."""
    seen: dict[str, set[str]] = {"business_line": set(), "model": set()}
    for figures in days:
        for role, names in seen.items():
            found = {row[role] for row in (*figures.offline, *figures.online)}
            if found == {BLANK} and not names:
                raise InputError(
                    f"{origin}: {role} is blank in every row of {figures.day}; correct `columns`"
                )
            names |= found
        yield figures
    for role, names in seen.items():
        spellings: dict[str, str] = {}
        for name in sorted(names):
            if (other := spellings.setdefault(likeness(name), name)) != name:
                message = "%s: %r and %r are kept apart; if they are one %s, join them with `rename`"
                logging.getLogger("aucwatch").warning(message, origin, other, name, role.replace("_", " "))
