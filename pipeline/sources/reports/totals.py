"""Find a report's total rows: by their arithmetic, by a word for "total", or by their having no day.

A label is open if it is blank or says "all", and an open row that is the sum of the others is a total. A row
with a name of its own is traffic, unless its sums are exact in a way that no split of traffic could be.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...config import SourceConfig
from ..parsing.cells import TOTAL
from ..parsing.names import BLANK
from .exports import numbered
from .labels import are_numbers, label_columns, name_columns, recur
from .sums import Sums, combined, in_last_digits, is_round

_EVERYTHING = re.compile(rf"{TOTAL.pattern}|[\W_]*all[\W_]*|\*|overall|全部|整体|全量", re.IGNORECASE)
_OPEN = 0  # the code of a label that is blank or says "all"
_PROOFS = 2  # different exact sums of clicks; between the arms of a planned split, one may be chance


@dataclass(frozen=True)
class _Label:
    codes: np.ndarray  # a number for each distinct value
    is_name: bool  # a line, a model or the day
    is_text: bool = True
    may_name_total: bool = True  # not if nearly every row has its own number, such as a cost


def without_totals(rows: pd.DataFrame, source: SourceConfig, amounts: list[str]) -> pd.DataFrame:
    """Less excluded rows too. A row in doubt gets a `problem`, and one that has lost its day stays."""
    names, others = name_columns(rows), label_columns(rows)
    labels = {name: _label(rows[name], is_name=name in names) for name in (*names, *others)}
    labels["day"] = _Label(pd.factorize(rows["day"])[0] + 1, is_name=True, may_name_total=False)
    labels = {name: label for name, label in labels.items() if label.codes.min() < label.codes.max()}
    breadth = _labels_matching(rows, _EVERYTHING)
    fact, wanted = [rows[name] for name in ("export", "day", *names)], ~rows["excluded"]
    # Conversions come last, as a platform counts one once in a total but under each ad that touched it.
    counts = [name for name in ("impressions", "clicks") if name in rows]
    counts = counts or ["conversions"] * ("conversions" in rows)
    if not counts and (not amounts or rows.columns.str.startswith("bare_").any()):
        # Rates and AUCs do not add up, so the row for all is the one wanted.
        wanted &= breadth == breadth.where(wanted).groupby(fact, dropna=False).transform("max")
        return rows[wanted & ~_summaries_with_no_day(rows, labels)]
    rows, kept, doubtful = _search(rows, labels, counts, amounts)
    if breadth[wanted := wanted & kept].any():
        # A total may also count rows that the export leaves out. "All" may be an audience, though.
        count, says_total = (
            rows[(counts or amounts)[0]].abs().where(wanted),
            _labels_matching(rows, TOTAL) > 0,
        )
        parts = count.where(breadth == 0).groupby(fact, dropna=False).transform("sum")
        wanted &= ~(says_total & (count >= parts) & (parts > 0))
        doubtful |= ((says_total | ((breadth > 0) & (count > parts))) & (parts > 0)).to_numpy()
    if source.repeats != "count":
        rows.loc[doubtful, "problem"] = [
            f"{origin}, {numbered([row])}, may be a total of other rows; if so, `exclude` it, and if it is"
            ' traffic of its own, set repeats = "count"'
            for origin, row in zip(rows["origin"][doubtful], rows["row"][doubtful], strict=True)
        ]
    for name in amounts:
        # An amount that only a day's totals give is unknown for their parts, and not 0.
        sizes, day = rows[name].abs(), [rows["export"], rows["day"]]
        is_part = kept & (wanted | rows["excluded"])
        in_parts, in_all = (each.groupby(day).transform("sum") for each in (sizes.where(is_part), sizes))
        rows.loc[(in_parts == 0) & (in_all > 0), name] = np.nan
    return rows[wanted & ~_summaries_with_no_day(rows, labels)]


def _label(values: pd.Series, *, is_name: bool) -> _Label:
    codes, distinct = pd.factorize(values)
    is_open = [value == BLANK or bool(_EVERYTHING.fullmatch(value)) for value in distinct.tolist()]
    is_open = np.array([*is_open, True])  # the last for null, whose code is -1
    is_text = is_name or not are_numbers(pd.Series(distinct[~is_open[:-1]]))
    return _Label(np.where(is_open[codes], _OPEN, codes + 1), is_name, is_text, is_text or recur(values))


def _labels_matching(rows: pd.DataFrame, words: re.Pattern[str]) -> pd.Series:
    """How many of each row's labels are one of these words."""
    columns = (rows[name] for name in label_columns(rows))
    matches = (values.isin(list(filter(words.fullmatch, values.dropna().unique()))) for values in columns)
    return sum(matches, pd.Series(0, rows.index))


def _summaries_with_no_day(rows: pd.DataFrame, labels: dict[str, _Label]) -> pd.Series:
    """Not rows that look like the others, as when a sheet gives the day only on the first of its rows."""
    dayless = rows["day"].isna()
    if dayless.all() or not dayless.any():
        return dayless & False
    texts = [label.codes for name, label in labels.items() if label.is_text and name != "day"]
    named = sum(codes != _OPEN for codes in texts)
    kind = pd.Series(combined(pd.factorize(rows["export"])[0], *texts), rows.index)
    days = rows["day"].groupby(rows["export"]).transform("nunique")
    summary = rows["worded_time"].eq(True) | (named == 0) | (~kind.duplicated(keep=False) & (days > 1))
    return dayless & summary & (days > 0) & rows["bad_time"].isna()


def _search(
    rows: pd.DataFrame, labels: dict[str, _Label], count_names: list[str], amount_names: list[str]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The rows, with the blanks that a total proves to be 0; which are no totals; and which are in doubt.

    It goes round until nothing changes, as a grand total shows only once the subtotals are gone.
    Amounts stand in for counts only where there are none, as a total may hold revenue that no part has.
    """
    exports, wanted = pd.factorize(rows["export"])[0], ~rows["excluded"].to_numpy()
    counts, kept = rows[count_names].to_numpy(float).T.copy(), np.ones(len(rows), bool)
    amounts = in_last_digits(rows[amount_names].to_numpy(float).T)
    names = {name for name, label in labels.items() if label.is_name and name != "day"}
    while True:
        before, doubtful = kept.sum(), np.zeros(len(rows), bool)
        for name, label in reversed(labels.items()):
            for level, shared in enumerate(_groupings(name, labels, kept)):
                at = np.flatnonzero(kept)
                groups = combined(exports[at], *(labels[other].codes[at] for other in shared))
                values = label.codes[at]
                of_amounts = Sums(
                    groups, values, amounts[:, at], wanted[at], values == _OPEN, are_rounded=True
                )
                sums = (
                    replace(of_amounts, counts=counts[:, at], are_rounded=False)
                    if count_names
                    else of_amounts
                )
                total, doubt = _open_totals(sums, label, finest=level == 0)
                # Across models, a label such as "control" would only stand for its model.
                if label.may_name_total and (label.is_name or names <= set(shared)):
                    proven, suspect = _named_totals(sums, of_amounts)
                    # A line or model that is kept adds to no other's counts, so it needs no doubt.
                    total, doubt = total | proven, doubt | (suspect & (not label.is_name))
                if total.any() and count_names:
                    counts[:, at] = sums.with_proven_zeros(total)
                kept[at[total]] = False
                doubtful[at[doubt]] = True
        if kept.sum() == before:
            return rows.assign(**dict(zip(count_names, counts, strict=True))), kept, doubtful


def _groupings(name: str, labels: dict[str, _Label], kept: np.ndarray) -> list[tuple[str, ...]]:
    """The labels that a total might share with its parts, from all that it can to none."""
    others = {other: label for other, label in labels.items() if other not in (name, "day")}
    day, is_open = ["day"] * (name != "day" and "day" in labels), kept & (labels[name].codes == _OPEN)
    filled = [
        other
        for other, label in others.items()
        if label.is_text and (label.codes[is_open].any() or not is_open.any())
    ]
    names = [other for other, label in others.items() if label.is_name]
    return list(dict.fromkeys(map(tuple, (day + filled, day + names, day, names, []))))


def _open_totals(sums: Sums, label: _Label, *, finest: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which open rows are totals, and which might be."""
    if not sums.is_open.any():
        return sums.is_open, sums.is_open
    # One part is enough where nothing else sets the two apart, but two models may be nearly equal arms.
    unrounded = ((sums.excess == 0) | ~sums.near).all(axis=0)
    alone = unrounded if label.is_name else finest
    fits = sums.is_open & sums.fits & ((sums.parts > sums.rows) | alone)
    # A total of hidden rows too, or of a whole week, is larger than the sum. So is much unlabelled traffic.
    exceeds = sums.is_open & sums.has_parts & (sums.rows == 1) & (sums.excess >= 0).all(axis=0)
    exceeds &= finest and label.may_name_total and not label.is_name
    return fits & sums.usual_for_value(fits), exceeds & sums.usual_for_value(exceeds)


def _named_totals(sums: Sums, of_amounts: Sums) -> tuple[np.ndarray, np.ndarray]:
    """Which rows with a name are totals, and which might be.

    An export writes a total for each group, under one name or several, whereas among many small rows a few
    add up by accident. Impressions can be split by plan, but clicks and amounts cannot.
    """
    nothing = np.zeros(len(sums.values), bool)
    if not (sums.near & (sums.own > 0)).any():  # as in most groupings of most reports
        return nothing, nothing
    fits, irregular = sums.fits & ~sums.is_open, ~is_round(sums.own[0])
    of_several = fits & (sums.parts > sums.rows) & ~sums.has_equal_parts
    suspect = of_several | (fits & (sums.parts == sums.rows) & sums.exact & irregular)
    amounts_add_up = False
    if len(of_amounts.counts) and not sums.are_rounded:
        amounts_add_up = of_amounts.exact & of_amounts.own.any(axis=0)
    proofs = of_several & sums.exact & irregular & ((len(sums.counts) > 1) | amounts_add_up)
    if len(np.unique(sums.groups[suspect])) * 2 <= len(np.unique(sums.groups[sums.has_parts])):
        return nothing, suspect & sums.usual_for_value(suspect) & (sums.groups_of_value(proofs) > _PROOFS)
    if len(np.unique(sums.own[-1][proofs])) < _PROOFS:
        return nothing, suspect | (sums.has_parts & sums.usual_for_value(suspect))
    return of_several | sums.usual_for_value(of_several), suspect
