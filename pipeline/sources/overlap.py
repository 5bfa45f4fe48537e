"""Count each fact once, though exports overlap and hold subtotals."""

from datetime import date

import numpy as np
import pandas as pd

from ..config import OfflineSource, SourceConfig
from ..errors import InputError
from .exports import EVERYTHING
from .names import BLANK

_RESTATED = 1.25  # the most by which a finished day's traffic is believably revised


def counted_once(rows: pd.DataFrame, source: SourceConfig, figures: list[str]) -> pd.DataFrame:
    # Names as written: two buckets of one model are different facts, even if renamed alike.
    fact = ["day", *(name for name in rows.columns if name.startswith("written_"))]
    if rows["rollups"].any():
        rows = _without_rollups(rows, [*fact, "export"], figures)
    if "impressions" in rows:
        rows = _without_sums_of_models(rows)
    if rows["export"].nunique() == 1 or source.overlap == "add":
        return rows
    return _from_latest_export(rows, source, [*fact, "moment"], figures)


def _without_rollups(rows: pd.DataFrame, fact: list[str], figures: list[str]) -> pd.DataFrame:
    """A row for "All" placements beside a row for each is their sum, unless the counts say otherwise."""
    keys, level = [rows[name] for name in fact], rows["rollups"]
    count = next((name for name in ("impressions", "clicks", "conversions") if name in figures), None)
    if count is None:  # rates and AUCs do not add up, so the row for all is the one wanted
        return rows[level == level.groupby(keys).transform("max")]
    detailed = level == level.groupby(keys).transform("min")
    detail = rows[count].where(detailed).groupby(keys).transform("sum")
    # With several breakdowns, each gives the sum once.
    times = (rows[count].groupby([*keys, level]).transform("sum") / detail).fillna(1)
    is_sum = ~detailed & (times.round() >= 1) & ((times - times.round()).abs() < 0.001)
    if len(unclear := rows[~detailed & ~is_sum & (times > 1)]):
        row = unclear.iloc[0]
        raise InputError(
            f"{row['origin']}: a row for all or the total of {row['written_model']} on {row['day']} has more"
            f" {count} than its other rows together; `exclude` one kind of row"
        )
    return rows[~is_sum]


def _without_sums_of_models(rows: pd.DataFrame) -> pd.DataFrame:
    summary_names = [name for name in rows["model"].unique() if name == BLANK or EVERYTHING.fullmatch(name)]
    if not summary_names:
        return rows
    summary = rows["model"].isin(summary_names)
    keys = [rows["export"], rows["day"], rows["business_line"]]
    sums = [rows["impressions"].where(side).groupby(keys).transform("sum") for side in (summary, ~summary)]
    return rows[~(summary & (sums[0] == sums[1]))]


def _from_latest_export(
    rows: pd.DataFrame, source: SourceConfig, fact: list[str], figures: list[str]
) -> pd.DataFrame:
    """An export is later if the date in its path is, or else if it reaches a later day."""
    rows = rows.assign(reaches=rows["day"].apply(date.toordinal).groupby(rows["export"]).transform("max"))
    claim = rows.groupby([*fact, "export"]).ngroup().to_numpy()
    rank = ["exported", "reaches", "modified"]
    grouped = rows.groupby(claim)
    claims = (
        grouped[[*fact, "origin"]].first().join(grouped[rank].max()).join(grouped[figures].sum(min_count=1))
    )
    claims = claims.sort_values([*rank, "origin"], kind="stable")
    if source.overlap is None:
        _refuse_rivals(claims, source, fact, figures)
    return rows[np.isin(claim, claims.index[~claims.duplicated(fact, keep="last")])]


def _refuse_rivals(claims: pd.DataFrame, source: SourceConfig, fact: list[str], figures: list[str]) -> None:
    """A later export restates an earlier one only if both describe the same traffic."""
    traffic = next(([name] for name in ("impressions", "clicks", "rows") if name in figures), figures)
    pairs = claims.merge(claims.drop_duplicates(fact, keep="last"), on=fact, suffixes=("", "_later"))
    before, after = pairs[traffic].to_numpy(), pairs[[f"{name}_later" for name in traffic]].to_numpy()
    same = np.asarray(np.isclose(before, after, rtol=0, atol=0, equal_nan=True).all(axis=1))
    rival = (pairs["reaches"] == pairs["reaches_later"]) & ~same
    if not isinstance(source, OfflineSource) and len(traffic) == 1:
        unfinished = pairs["day"].apply(date.toordinal) == pairs["reaches"]
        shrunk, grown = (after * _RESTATED < before)[:, 0], (after > before * _RESTATED)[:, 0]
        rival |= shrunk | (grown & ~unfinished)
    if len(rivals := pairs[rival & (pairs["exported"] == pairs["exported_later"])]):
        one = rivals.iloc[0]
        adding = (
            ""
            if isinstance(source, OfflineSource)
            else ', or overlap = "add" if they count different traffic'
        )
        raise InputError(
            f"{one['origin']} and {one['origin_later']} give different {traffic[0]} for"
            f' {one["written_model"]} on {one["day"]}; set overlap = "latest" if the newer file corrects the'
            f" older{adding}"
        )
