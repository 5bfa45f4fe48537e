"""Count each fact once, though exports overlap and hold subtotals."""

from datetime import date

import numpy as np
import pandas as pd

from ..config import OfflineSource, SourceConfig
from ..errors import InputError
from .exports import EVERYTHING
from .names import BLANK


def counted_once(rows: pd.DataFrame, source: SourceConfig, figures: list[str]) -> pd.DataFrame:
    # Names as written: two buckets of one model are different facts, even if renamed alike.
    fact = ["day", *(name for name in rows.columns if name.startswith("written_"))]
    if rows["rollups"].any():  # a row for "All" placements, beside a row for each
        rows = rows[rows["rollups"] == rows.groupby([*fact, "export"])["rollups"].transform("min")]
    if "impressions" in rows:
        rows = _without_sums_of_models(rows)
    if rows["export"].nunique() == 1 or source.overlap == "add":
        return rows
    return _from_latest_export(rows, source, [*fact, "moment"], figures)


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
    """Of two equally late exports, the newer file is a restatement only if both describe the same traffic."""
    traffic = next(([name] for name in ("impressions", "clicks", "rows") if name in figures), figures)
    same_age = [*fact, "exported", "reaches"]
    distinct = claims.drop_duplicates([*same_age, *traffic])
    latest = claims.drop_duplicates(fact, keep="last")[same_age]
    rivals = (
        distinct[distinct.duplicated(same_age, keep=False)].merge(latest).sort_values(fact, kind="stable")
    )
    if len(rivals):
        one, other = rivals.iloc[0], rivals.iloc[1]
        adding = (
            ""
            if isinstance(source, OfflineSource)
            else ', or overlap = "add" if they count different traffic'
        )
        raise InputError(
            f"{one['origin']} and {other['origin']} give different {traffic[0]} for {one['written_model']} on"
            f' {one["day"]}; set overlap = "latest" if the newer file corrects the older{adding}'
        )
