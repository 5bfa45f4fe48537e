"""DECIMAL and BIT values as text, in one spelling whatever the column's scale or width."""

import numpy as np
import pyarrow as pa

from .cells import Column, pc

# How a DECIMAL prints a whole number: 17.00 or 17,00, and 0E-10 for zero. But 2.0 may be a version,
# and 2,000 two thousand.
PADDED_WHOLE = r"^(?:(-?\d+)(?:\.00+|,00?|,0000+)|(0)[Ee]-\d+)$"
BITS = {"\x00": "0", "\x01": "1"}  # MySQL exports a BIT as its byte


def as_text(values: Column) -> Column:
    """A stored 1.50 becomes 1.5, as a float would. Text stays as it is: the model 1.10 is not 1.1."""
    text = values.cast(pa.string())
    if pa.types.is_decimal(values.type):
        return without_padding(pc.replace_substring_regex(text, r"(\.\d*[1-9])0+$|\.0+$", r"\1"))
    if pc.min(pc.binary_length(text)).as_py() in (0, 1):
        for bit, digit in BITS.items():
            text = pc.if_else(pc.equal(text, bit), digit, text)
    return text


def without_padding(text: Column) -> Column:
    if np.frombuffer(text.buffers()[2] or b"", np.uint8).min(initial=255) > ord("."):
        return text  # no point, comma or minus: a column of ids is spared the pattern
    return pc.replace_substring_regex(text, PADDED_WHOLE, r"\1\2")


def common_scale(text: Column) -> int | None:
    """How many decimals the numbers have, if all have as many, as those from a DECIMAL column do."""
    decimals = pc.extract_regex(text, r"^-?\d+(?:[.,](?P<decimals>\d+))?$").drop_null().field(0)
    scales = pc.utf8_length(decimals).unique()
    return scales[0].as_py() if len(scales) == 1 else None
