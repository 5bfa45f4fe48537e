"""A report's columns of numbers: counts, amounts, rates and metrics, which share one decimal mark."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ...common.errors import InputError
from ..parsing.amounts import as_plain_numbers, read_amounts
from ..parsing.cells import BadValueError, Column, decoded, flags, is_text, pc, trimmed
from ..parsing.money import currencies
from ..parsing.normalise import Rows, naming
from ..parsing.numbers import decimal_mark, parse_numbers, read_numbers
from .amount_names import names_an_average

WHOLE = ("impressions", "clicks", "rows", "positives")
_THREE_DIGITS_AFTER_MARK = r"^[+−-]?[1-9]\d?\d?[.,]\d{3}$"
_BROKEN_FORMULA = r"#(?:DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!)"  # unknown, where a blank is 0
_PRICED_TO_A_THOUSANDTH = r"[$£¥].*\."  # as ad platforms do; other money never has three decimals


@dataclass(frozen=True)
class NumberKinds:
    """Any other role is a rate or a built-in metric, which is never in the thousands."""

    counts: Collection[str] = ()
    amounts: Collection[str] = ()
    own_metrics: Collection[str] = ()


def number_columns(
    rows: Rows, roles: Sequence[str], decimal: str | None, kinds: NumberKinds, clues: Sequence[Column] = ()
) -> dict[str, Any]:
    """Each role's numbers, and `bare_<role>`, a rate or metric with no % sign.

    An amount also has `currency_<role>`. `clues` are other columns, which may show the file's decimal mark.
    """
    columns = {role: rows.read(role, decoded) for role in roles}
    written = {role: trimmed(column) for role, column in columns.items() if is_text(column)}
    texts = written | {role: as_plain_numbers(written[role]) for role in written if role in kinds.amounts}
    mark = decimal or _decimal_mark(rows, texts, written, kinds, clues)
    found = dict[str, Any]()
    for role, column in columns.items():
        where = f"{rows.origin}, column {rows.headers[role]!r}"
        with naming(rows.origin, rows.headers[role]):
            read = read_amounts if role in kinds.amounts else read_numbers
            numbers = parse_numbers(texts[role], mark) if role in texts else read(column, None)
        found[role] = values = numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)
        signed = has(texts[role], "%$") if role in texts else np.zeros(len(rows), bool)
        if role in WHOLE and role in texts and not decimal and _may_be_grouped(texts[role], mark):
            raise InputError(
                f"{where}: {mark!r} could group thousands here, but marks decimals elsewhere; write all"
                ' numbers one way, or set decimal = "." or decimal = ","',
                setting="decimal",
            )
        if role in kinds.amounts:
            if signed.any():
                raise InputError(f"{where} holds percentages, but {role} is the day's sum of an amount")
            if names_an_average(rows.headers[role]):
                raise InputError(
                    f"{where} is named like an average, but {role} is the day's sum of an amount; export the"
                    " sum, such as eCPM * impressions / 1000, under another name"
                )
            found[role] = np.where(np.isnan(values), 0, values)
            if role in written:
                found[role][has(column, _BROKEN_FORMULA)] = np.nan
                found[f"currency_{role}"] = currencies(written[role]).to_pandas()
        elif role in kinds.counts:
            if signed.any():
                raise InputError(f"{where} holds percentages, but {role} is a count")
        elif re.search("[%％]", rows.headers[role]):
            found[role], found[f"bare_{role}"] = np.where(signed, values, values / 100), values * np.nan
        else:
            found[f"bare_{role}"] = np.where(signed, np.nan, values)
    return found


def _decimal_mark(
    rows: Rows,
    texts: Mapping[str, Column],
    written: Mapping[str, Column],
    kinds: NumberKinds,
    clues: Sequence[Column],
) -> str:
    amounts = [role for role in texts if role in kinds.amounts]
    money = [
        role
        for role in amounts
        if currencies(written[role]).null_count < len(rows)
        and not has(written[role], _PRICED_TO_A_THOUSANDTH).any()
    ]
    unbounded = amounts + [
        role for role in texts if role in kinds.own_metrics and has(texts[role], ",").any()
    ]
    if any(_may_group_alone(texts[role], written[role]) for role in unbounded):
        # A spreadsheet may group the thousands of money, though not those of the counts beside it.
        texts = {
            role: text if role in unbounded else text.filter(has(text, "[.,]"))
            for role, text in texts.items()
        }
    evidence = {rows.headers[role]: text for role, text in texts.items()}
    evidence |= {str(index): trimmed(column) for index, column in enumerate(clues)}
    grouped = {rows.headers[role] for role in texts if role in kinds.counts or role in unbounded}
    whole = [rows.headers[role] for role in texts if role in WHOLE or role in money]
    try:
        return decimal_mark(evidence, whole=whole, never_grouped=evidence.keys() - grouped)
    except BadValueError as error:
        example = None if error.example is None else str(error.example)
        raise InputError(f"{rows.origin}: {error}", example, error.setting) from None


def _may_group_alone(text: Column, written: Column) -> bool:
    """Not if every value has three decimals after a point and nothing else, as in a DECIMAL column."""
    is_plain_decimal = has(written, r"^-?\d+\.\d{3}$|^0$") | ~flags(written.is_valid())
    return bool(has(text, _THREE_DIGITS_AFTER_MARK).any() and not is_plain_decimal.all())


def _may_be_grouped(counts: Column, mark: str) -> bool:
    """Whether counts have fractions, and all of them look like thousands, as 12.450 does."""
    fractional = has(counts, rf"[{mark}]0*[1-9]")
    return bool(fractional.any() and has(counts, rf"^[1-9]\d?\d?[{mark}]\d{{3}}$")[fractional].all())


def has(text: Column, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, pattern))
