"""Why a daily result is null, and which of those reasons are worth a reader's attention."""

import pandas as pd

from ..common.phrase import Phrase
from ..text import queries as text
from ..text import sentence
from .records import Row

# Many logs have no requests, or no amounts. That holds for all their rows, and is no fault of any.
_ORDINARY = ("metrics.no_requests", "metrics.no_amounts")


def stored_reasons(phrases: Row | None) -> list[Phrase]:
    """The parts of a row's reason, from its `phrases`."""
    if not (phrases and "reason" in phrases):
        return []
    reason = Phrase.from_json(phrases["reason"])
    return reason.parameters["reasons"] if reason.code == "metrics.several" else [reason]


def without_ordinary_reasons(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` have `reason` and `phrases`."""
    # Thousands of rows share a few reasons.
    distinct = rows.dropna(subset=["reason", "phrases"]).drop_duplicates("reason")
    briefer = {}
    for reason, phrases in zip(distinct["reason"], distinct["phrases"], strict=True):
        notable = [part for part in stored_reasons(phrases) if part.code not in _ORDINARY]
        briefer[reason] = text.several_reasons(map(sentence, notable)) or None
    return rows.assign(reason=rows["reason"].map(lambda reason: briefer.get(reason, reason)))


def with_earlier_settings(rows: pd.DataFrame) -> pd.DataFrame:
    changed = rows[rows["earlier_settings"].notna()]
    if changed.empty:
        return rows
    reasons = map(
        text.measured_before_change, changed["earlier_settings"], changed["reason"].astype(object).fillna("")
    )
    return rows.assign(reason=pd.Series(list(reasons), changed.index).combine_first(rows["reason"]))
