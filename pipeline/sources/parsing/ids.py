"""User ids and join keys, with every digit kept."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from .cells import BadValueError, Column, decoded, flags, is_text, pc
from .decimals import as_text, without_padding

_LOST_DIGITS = "holds a floating-point id, which has lost digits; export the ids as text or as integers"
_NO_ID = ["", "-", "--", "\\n", "null", "none", "nan", "n/a", "<na>", "#n/a"]
_LONGEST_BLANK = max(map(len, _NO_ID))


def read_ids(column: Column) -> Column:
    """Integers or strings, null where blank."""
    if pa.types.is_dictionary(column.type) and len(column.dictionary) < len(column):
        return read_ids(column.dictionary).take(column.indices)
    if isinstance(column, pa.ExtensionArray):
        column = column.storage
    kind = column.type
    if pa.types.is_integer(kind):
        return column
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return _from_text(column.cast(pa.binary()).view(pa.string()), binary=True)
    column = decoded(column)
    if pa.types.is_decimal(column.type):
        with suppress(pa.ArrowInvalid):  # a fraction, or too many digits
            return column.cast(pa.int64())
        return as_text(column)
    if pa.types.is_floating(column.type):
        return _from_floats(column)
    return _from_text(column if is_text(column) else column.cast(pa.string()))


def _from_floats(column: Column) -> Column:
    """pandas turns integer ids into floats when one is blank."""
    numbers = column.to_numpy(zero_copy_only=False)
    blank = np.isnan(numbers)
    exact = (np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)) & (numbers == np.floor(numbers))
    if not (exact | blank).all():
        raise BadValueError(_LOST_DIGITS, example=float(numbers[~exact & ~blank][0]))
    return pa.array(np.where(blank, 0, numbers).astype(np.int64), mask=blank)


def _from_text(text: Column, *, binary: bool = False) -> Column:
    _, offsets, data = text.buffers()
    if not len(text) or not data:
        return pa.nulls(len(text), pa.string())
    # A scan of the bytes spares clean ids every slower step.
    edges = np.frombuffer(offsets, np.int32 if text.type == pa.string() else np.int64)[text.offset :]
    edges = edges[: len(text) + 1]
    octets = np.frombuffer(data, np.uint8)[edges[0] : edges[-1]]
    lowest = octets.min(initial=255)
    if lowest <= ord(" ") and not binary:
        text = pc.ascii_trim_whitespace(text)
    if lowest <= ord(".") and not binary and (octets == ord(".")).any():
        text = _from_printed_floats(text, exponents=bool((octets == ord("+")).any()))
        if pc.ends_with(text, "00").true_count and pc.match_substring(text, ".00").true_count:
            text = without_padding(text)
    short = np.flatnonzero(pc.binary_length(text).fill_null(0).to_numpy() <= _LONGEST_BLANK)
    blank = np.zeros(len(text), bool)
    blank[short] = flags(pc.is_in(pc.ascii_lower(text.take(short)), pa.array(_NO_ID, text.type)))
    return pc.if_else(blank, pa.scalar(None, text.type), text) if blank.any() else text


def _from_printed_floats(text: Column, *, exponents: bool) -> Column:
    if not (exponents or pc.ends_with(text, ".0").true_count):
        return text
    if (rounded := flags(pc.match_substring_regex(text, r"(?i)^-?(\d\.\d+e\+\d\d|\d{17,}\.0)$"))).any():
        raise BadValueError(_LOST_DIGITS, example=text.filter(rounded)[0].as_py())
    return pc.replace_substring_regex(text, r"^(-?\d+)\.0$", r"\1")
