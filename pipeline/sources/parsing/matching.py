"""Which rows hold a value that `exclude` or `positive` lists."""

import logging
import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

import numpy as np
import pyarrow as pa

from ...config.sources import Scalar
from .cells import BLANKS, Column, coded, decoded, flags, is_text, pc
from .decimals import as_text, common_scale, without_padding
from .names import BLANK, NO_NAME, tidy, whole_forms

# In lower case. Database clients print a BIT in hexadecimal.
YES = ("1", "true", "yes", "t", "y", "是", r"\x01", "0x01")
NO = ("0", "false", "no", "f", "n", "否", r"\x00", "0x00")
_TRUTHS = (("1", "1.0", "true"), ("0", "0.0", "false"))
_ROWS_COMPARED = 1000  # of a batch, for a misspelling
_LEAST_LIKENESS = 0.8  # "bots" and "bot" have 0.86


def matching(column: Column, values: Sequence[Scalar]) -> np.ndarray:
    """The rows that hold one of the values, in any letter case; 1 is also true, and `*` is a wildcard."""
    wanted = [tidy(value).lower() for value in values]
    wanted += [form for value in wanted for form in whole_forms(value)]
    wanted += [form for forms in _TRUTHS if set(forms) & set(wanted) for form in forms]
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
    if any(map(whole_forms, wanted)):
        text = without_padding(text)
    # Beside other words, a "t" or an "n" may mean something else, unless the config itself says true.
    if (words := [word for words in (YES, NO) if words[0] in wanted for word in words]) and (
        any(isinstance(value, bool) for value in values) or _are_flags(text)
    ):
        wanted += words
    if BLANK in wanted:
        wanted += [name.lower() for name in NO_NAME]
    found = pc.is_in(text, pa.array(wanted, pa.string()))
    for value in wanted:
        if "*" in value:
            pattern = ".*".join(re.escape(piece).replace("\\ ", " ") for piece in value.split("*"))
            found = pc.or_(found, pc.match_substring_regex(text, f"^{pattern}$"))
    return flags(found.take(column.indices).fill_null(BLANK in wanted))


def _are_flags(text: Column) -> bool:
    known = pa.array([*YES, *NO, *BLANKS])
    return not pc.is_in(text[:_ROWS_COMPARED].drop_null(), known).false_count


def warn_of_misspelling(name: str, column: Column, excluded: Sequence[Scalar]) -> None:
    """For an `exclude` that matched no row. That is ordinary, unless the column nearly holds its word."""
    words = [value for value in excluded if isinstance(value, str) and not re.search(r"[\d*]", value)]
    if words and is_text(first := decoded(column[:_ROWS_COMPARED])):
        held = pc.utf8_lower(first).unique().drop_null().to_pylist()
        for word in words:
            if get_close_matches(word.lower(), held, 1, _LEAST_LIKENESS):
                _warn_once(name, word)


@lru_cache
def _warn_once(name: str, word: str) -> None:
    message = "exclude.%s has %r, which matched no row, but the column has a similar value; is it misspelled?"
    logging.getLogger("aucwatch").warning(message, name, word)
