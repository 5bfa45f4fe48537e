"""An outcome's amounts, such as money or seconds watched."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from .cells import BadValueError, Column, decoded, is_text, pc, trimmed
from .numbers import decimal_mark, has_doubtful_points, parse_numbers, read_numbers

# A sign such as $, R$ or €, a word such as 元, or an ISO code.
_CURRENCY = r"[A-Z]{0,3}\p{Sc}|[元円원]|zł|Kč|kr\.?|\b[A-Z]{3}|[A-Z]{3}\b"
_PRICE = rf"^[(+−-]? ?(?:(?:{_CURRENCY}) ?[\d\s.,'’()+−-]+|[\d\s.,'’]+(?:{_CURRENCY})\)?)$"
_YUAN = {"元": "¥", "円": "¥"}  # one file may write both
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def read_amounts(column: Column, decimal: str | None) -> Column:
    """Finite float64, and 0 where blank. A refund is negative, and a duration is in seconds."""
    column = decoded(column)
    if pa.types.is_duration(column.type):
        numbers = pc.divide(
            column.cast(pa.int64()).cast(pa.float64(), safe=False), _PER_SECOND[column.type.unit]
        )
    else:
        numbers = _from_text(column, decimal) if is_text(column) else read_numbers(column, decimal)
    amounts = numbers.cast(pa.float64()).fill_null(0).to_numpy()
    if not np.isfinite(amounts).all():
        if (infinite := np.flatnonzero(np.isinf(amounts))).size:
            raise BadValueError("holds an infinite amount", example=column[int(infinite[0])].as_py())
        amounts = np.nan_to_num(amounts)  # pandas writes a blank as NaN
    return pa.array(amounts)


def without_currency(text: Column) -> Column:
    """`text` is trimmed. An accountant's (5.00) becomes -5.00."""
    is_price = pc.match_substring_regex(text, _PRICE)
    prices = text.filter(is_price)
    signs = pc.extract_regex(prices, f"(?P<sign>{_CURRENCY})").field(0).to_pylist()
    by_currency = {_YUAN.get(sign, sign): row for row, sign in enumerate(signs)}
    if len(by_currency) > 1:
        raise BadValueError(
            "holds amounts in more than one currency; convert them to one",
            example=prices[min(by_currency.values())].as_py(),
        )
    bare = pc.if_else(is_price, pc.replace_substring_regex(text, f" ?(?:{_CURRENCY}) ?", ""), text)
    return trimmed(pc.replace_substring_regex(bare, r"^\( ?(.*?) ?\)$", r"-\1"))


def _from_text(column: Column, decimal: str | None) -> Column:
    if decimal == "." or not (decimal or has_doubtful_points(column)):
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.float64())
    codes = column.dictionary_encode()  # most are blank or 0, and prices repeat
    written = trimmed(codes.dictionary)
    text = without_currency(written)
    try:
        return parse_numbers(text, decimal or decimal_mark({"": text})).take(codes.indices)
    except BadValueError as error:  # the cell is found by its value as written
        row = pc.index(text, error.example).as_py()
        error.example = written[row].as_py() if row >= 0 else error.example
        raise
