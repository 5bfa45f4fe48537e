"""Find a report's total rows by their arithmetic, or by their having no day.

The rows that share a label (a name, or a value of any other column) are totals if, within each group of
rows, their counts are the sum of the others'. Words help only to tell such a sum from a coincidence.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...config import SourceConfig
from ..parsing.cells import TOTAL
from ..parsing.names import BLANK
from .exports import LABEL, NUMBER, numbered
from .sums import Sums, combined, sum_by

_EVERYTHING = re.compile(f"{TOTAL.pattern}|all|overall|全部|整体|全量", re.IGNORECASE)
_OPEN = 0  # the code of a label that is blank or says "all"
# Powers of ten of the odds against a sum being chance: from the first it is in doubt, from the second sure.
_SUSPECT, _SURE = 1, 3
_EQUAL_DAYS = 3  # real traffic is not split exactly in two so often


@dataclass(frozen=True)
class _Label:
    codes: np.ndarray  # a number for each distinct value
    is_name: bool  # a line, a model or the day
    is_text: bool = True
    may_name_total: bool = True  # not if nearly every row has its own number, such as a cost


def without_totals(rows: pd.DataFrame, source: SourceConfig) -> pd.DataFrame:
    """Less excluded rows too. A row in doubt gets a `problem`, and one that has lost its day stays."""
    names = [name for name in rows.columns if name.startswith("written_")]
    others = [name for name in rows.columns if name.startswith(LABEL)]
    labels = {name: _label(rows[name], is_name=name in names) for name in (*names, *others)}
    labels["day"] = _Label(pd.factorize(rows["day"])[0] + 1, is_name=True, may_name_total=False)
    labels = {name: label for name, label in labels.items() if label.codes.min() < label.codes.max()}
    breadth = sum((_says_everything(rows[name]) for name in others), pd.Series(0, rows.index))
    fact, wanted = [rows[name] for name in ("export", "day", *names)], ~rows["excluded"]
    # Conversions come last, as a platform counts one once in a total but under each ad that touched it.
    counts = [name for name in ("impressions", "clicks") if name in rows]
    if not (counts := counts or ["conversions"] * ("conversions" in rows)):
        # Rates and AUCs do not add up, so the row for all is the one wanted.
        wanted &= breadth == breadth.where(wanted).groupby(fact, dropna=False).transform("max")
        return rows[wanted & ~_summaries_with_no_day(rows, labels)]
    rows, kept, doubtful = _search(rows, labels, counts)
    if breadth[wanted := wanted & kept].any():  # "All" may be an audience, but hardly one above all others
        count = rows[counts[0]].where(wanted)
        parts = count.where(breadth == 0).groupby(fact, dropna=False).transform("sum")
        doubtful |= ((breadth > 0) & (count > parts) & (parts > 0)).to_numpy()
    if source.repeats != "count":
        rows.loc[doubtful, "problem"] = [
            f"{origin}, {numbered([row])}, may be a total of other rows; if so, `exclude` it, and if it is"
            ' traffic of its own, set repeats = "count"'
            for origin, row in zip(rows["origin"][doubtful], rows["row"][doubtful], strict=True)
        ]
    return rows[wanted & ~_summaries_with_no_day(rows, labels)]


def _label(values: pd.Series, *, is_name: bool) -> _Label:
    codes, distinct = pd.factorize(values)
    is_open = np.array([value == BLANK or bool(_EVERYTHING.fullmatch(value)) for value in distinct] + [True])
    is_text = is_name or not all(map(NUMBER.fullmatch, distinct[~is_open[:-1]]))
    recurs = len(distinct) * 2 <= len(values)
    return _Label(np.where(is_open[codes], _OPEN, codes + 1), is_name, is_text, is_text or recurs)


def _says_everything(values: pd.Series) -> pd.Series:
    return values.isin([value for value in values.dropna().unique() if _EVERYTHING.fullmatch(value)])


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
    rows: pd.DataFrame, labels: dict[str, _Label], names: list[str]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The rows, with the blanks that a total proves to be 0; which are no totals; and which are in doubt.

    It goes round until nothing changes, as a grand total shows only once the subtotals are gone.
    """
    exports, wanted = pd.factorize(rows["export"])[0], ~rows["excluded"].to_numpy()
    counts, kept = rows[names].to_numpy(float).T.copy(), np.ones(len(rows), bool)
    while True:
        before, doubtful = kept.sum(), np.zeros(len(rows), bool)
        for name, label in reversed(labels.items()):
            for level, shared in enumerate(_groupings(name, labels, kept)):
                at = np.flatnonzero(kept)
                groups = combined(exports[at], *(labels[other].codes[at] for other in shared))
                values = label.codes[at]
                sums = Sums(groups, values, counts[:, at], wanted[at], values == _OPEN, label.is_name)
                if sums.any_near():
                    total, doubt = _judge(sums, label, finest=level == 0)
                    counts[:, at] = sums.with_proven_zeros(total)
                    kept[at[total]] = False
                    doubtful[at[doubt]] = True
        if kept.sum() == before:
            return rows.assign(**dict(zip(names, counts, strict=True))), kept, doubtful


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


def _judge(sums: Sums, label: _Label, *, finest: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which rows are totals, and which might be. A value is judged by all the groups that have it."""
    fits, is_open = sums.fits, sums.is_open
    usually = sums.groups_of_value(fits) * 2 > sums.groups_of_value(sums.has_parts)
    chance = np.log10(sums.cells.max() + 1)  # among many rows, some small ones add up by accident
    # An open row that nothing else sets apart from its parts needs no more proof, even if it has only one.
    plain = fits & is_open & (label.is_name or finest) & (usually | (sums.odds - chance >= _SURE))
    # Any other needs two parts or more: two rows that are equal are two arms.
    proofs = fits & (sums.parts > 1) & usually & (is_open | label.may_name_total)
    odds = sum_by(sums.values, sums.odds * proofs * sums.once) - chance
    # Planned shares of a round number, all at one rate, add up too.
    unplanned = sum_by(sums.values, proofs & (sums.uneven | sums.rates_differ)) > 0
    total = plain | (fits & unplanned & (odds >= _SURE))
    halves = usually & (sums.groups_of_value(fits & sums.uneven) >= _EQUAL_DAYS) & (not label.is_name)
    suspect = (odds >= _SUSPECT) | (halves & label.may_name_total)
    return total, suspect & np.where(is_open, fits, sums.has_parts)
