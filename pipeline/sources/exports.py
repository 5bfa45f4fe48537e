"""One exported table -> a frame of days, names and numbers, less its totals and notes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..config import Config, OfflineSource, SourceConfig
from ..errors import InputError
from .cells import TOTAL, BadValueError, Column, decoded, flags, is_text, pc, trimmed
from .columns import Need, Needs
from .names import read_names
from .numbers import decimal_mark, parse_numbers, read_numbers
from .standard import Rows, Standardiser, clock_of, naming, with_names
from .streams import Chunk

NAME_ROLES = ("business_line", "model", "task")
EVERYTHING = re.compile(f"{TOTAL.pattern}|all|overall|全部|整体|全量", re.IGNORECASE)
_WHOLE = ("impressions", "clicks", "rows", "positives")
_PERCENTAGE = re.compile(r"[\d.,]+\s*%")
_ROLLUPS = "(rollups)"
_SUM = re.compile("sum")


def export_frame(
    chunk: Chunk, needs: Needs, config: Config, source: SourceConfig, provenance: dict[str, Any]
) -> pd.DataFrame:
    """Beside roles: `written_<role>` is a name before `rename`, `bare_<role>` a figure that had no % sign,
    `moment` the time of day if any, and `rollups` how many of the row's other cells say "all".
    """
    headers = needs.find(chunk.rows.schema.names, chunk.origin)
    figures = [need.role for need in needs.needs if need.kind == "number" and need.role in headers]
    raw = data_rows(chunk.rows, headers, figures)
    if not raw.num_rows:
        return pd.DataFrame()
    others = [
        raw.column(index) for index, name in enumerate(raw.schema.names) if name not in headers.values()
    ]
    raw = raw.append_column(_ROLLUPS, pa.array(_count(raw.num_rows, others, EVERYTHING)))
    needs = replace(needs, needs=(*needs.needs, Need("rollups", (_ROLLUPS,))))
    standardiser = Standardiser(source, needs, clock_of(config, source), chunk.origin, chunk.day)
    rows = standardiser.rows(raw)
    written = {f"written_{role}": rows.read(role, read_names) for role in NAME_ROLES if role in headers}
    rows = with_names(replace(rows, columns=rows.columns | written), source)

    frame: dict[str, Any] = {
        role: column.dictionary_decode().to_pandas()
        for role, column in rows.columns.items()
        if role.removeprefix("written_") in NAME_ROLES
    }
    if isinstance(source, OfflineSource) and "task" not in frame:
        frame["task"] = frame["written_task"] = "ctr"
    frame["day"] = np.array(standardiser.stored_days(rows), object)[rows.day_indices]
    frame["moment"] = standardiser.clock.seconds(rows.times) if rows.times and rows.hours is not None else 0
    frame["hour"] = np.nan if rows.hours is None else rows.hours
    frame["rollups"] = rows.columns["rollups"].to_numpy()
    counts = {*_WHOLE, *(task.count_name for task in config.all_tasks.values())}
    percentages = [column for column in others if is_text(column) and _says(column[:50], _PERCENTAGE).any()]
    frame |= figure_columns(rows, figures, source.decimal, counts, percentages)
    for role in figures:
        if (wrong := np.isinf(frame[role]) | (frame[role] < 0)).any():
            raise InputError(
                f"{chunk.origin}, column {headers[role]!r}: {role} cannot be {frame[role][wrong][0]:g}"
            )
    return pd.DataFrame(frame | provenance | {"origin": chunk.origin})


def figure_columns(
    rows: Rows, roles: Sequence[str], decimal: str | None, counts: set[str], clues: Sequence[Column] = ()
) -> dict[str, np.ndarray]:
    """`clues` are other columns, which may show the file's decimal mark."""
    headers = rows.headers
    columns = {role: rows.read(role, decoded) for role in roles}
    texts = {role: trimmed(column) for role, column in columns.items() if is_text(column)}
    evidence = {headers[role]: text for role, text in texts.items()}
    evidence |= {str(index): trimmed(column) for index, column in enumerate(clues)}
    never_grouped = evidence.keys() - {headers[role] for role in roles if role in counts}
    whole = [headers[role] for role in roles if role in _WHOLE]
    try:
        mark = decimal or decimal_mark(evidence, whole=whole, never_grouped=never_grouped)
    except BadValueError as error:
        raise InputError(f"{rows.origin}: {error}") from None
    found = {}
    for role, column in columns.items():
        with naming(rows.origin, headers[role]):
            numbers = parse_numbers(texts[role], mark) if role in texts else read_numbers(column, None)
        found[role] = values = numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)
        signed = flags(pc.ends_with(texts[role], "%")) if role in texts else np.zeros(len(rows), bool)
        if role in counts:
            if signed.any():
                raise InputError(
                    f"{rows.origin}, column {headers[role]!r} holds percentages, but {role} is a count"
                )
        elif re.search("[%％]", headers[role]):
            found[role], found[f"bare_{role}"] = np.where(signed, values, values / 100), values * np.nan
        else:
            found[f"bare_{role}"] = np.where(signed, np.nan, values)
    return found


def _says(column: Column, pattern: re.Pattern[str]) -> np.ndarray:
    if not (is_text(column) or pa.types.is_dictionary(column.type)):
        return np.zeros(len(column), bool)
    text = column.cast(pa.string())
    return flags(pc.match_substring_regex(text, rf"^\s*(?:{pattern.pattern})\s*$", ignore_case=True))


def _count(rows: int, columns: Sequence[Column], pattern: re.Pattern[str]) -> np.ndarray:
    return sum((_says(column, pattern) for column in columns), np.zeros(rows, np.int64))


def data_rows(raw: pa.RecordBatch, headers: dict[str, str], figures: Sequence[str]) -> pa.RecordBatch:
    """Not totals, notes or a row of units."""

    def columns(*roles: str) -> list[Column]:
        return [raw[headers[role]] for role in roles if headers.get(role) in raw.schema.names]

    def any_has(pattern: str, *roles: str) -> np.ndarray:
        found = [
            pc.match_substring_regex(c, pattern) if is_text(c) else c.is_valid() for c in columns(*roles)
        ]
        return np.logical_or.reduce([flags(mask) for mask in found]) if found else np.ones(raw.num_rows, bool)

    keep = any_has(r"\p{Nd}", *figures)
    if columns("time"):
        dated = any_has(r"\p{Nd}", "time")
        named = any_has(r"[^\s-]", *NAME_ROLES) & bool(columns(*NAME_ROLES))
        summary = (
            _count(raw.num_rows, raw.columns, TOTAL) + _count(raw.num_rows, columns("time"), EVERYTHING)
        ) > 0
        keep = np.where(dated, keep | named, keep & named & ~summary)
    totals = _count(raw.num_rows, columns("time", *NAME_ROLES), TOTAL)
    # Sum pooling names models too, so within a line the counts must show that such a row is a total.
    totals -= _count(raw.num_rows, columns("model"), _SUM) * any_has(r"[^\s-]", "business_line")
    return raw.filter(pa.array(keep & (totals == 0)))
