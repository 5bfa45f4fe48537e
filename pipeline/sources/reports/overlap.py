"""Count each fact once, though several exports give it."""

import re
from datetime import date, timedelta

import pandas as pd

from ...config import OfflineSource, SourceConfig
from .exports import LABEL
from .repeats import original_name

_DAY = r"20\d\d\D?(?:0[1-9]|1[0-2])\D?[0-3]\d"
_DATE = re.compile(rf"(?<!\d){_DAY}(?:(?!\D?{_DAY})(?:\D?\d\d){{2,3}})?(?!\d)")  # with its time, if any
_EXPORTED_WITHIN_DAYS = 3  # of its last day, for 0313 in a name to be a date and not an account
_MOST_REVISED = 0.5  # a count that falls below this share may be late rows, to be added
_NO_COINCIDENCE = 100  # impressions; different traffic can agree on fewer


def from_latest_exports(rows: pd.DataFrame, source: SourceConfig, figures: list[str]) -> pd.DataFrame:
    """Each export's claim to a fact is compared with the next export's. Rivals get a `problem`."""
    if rows["export"].nunique() < 2:
        return rows
    # Names as written: two buckets of one model are different facts, even if renamed alike.
    names = [name for name in rows.columns if name.startswith("written_")]
    fact, exports = ["day", *names, "period"], _exports(rows)
    traffic = [name for name in ("impressions", "clicks") if name in figures] or figures
    grouped = rows.assign(period=_periods(rows, names), words=_words(rows)).groupby([*fact, "export"])
    claim = grouped.ngroup()
    claims = (
        grouped[traffic]
        .sum(min_count=1)
        .join(grouped.agg(origin=("origin", "first"), words=("words", "min")))
    )
    claims = claims.reset_index().join(exports, on="export").sort_values("rank")
    # Under "add", each series, such as one platform's rolling exports, still restates itself.
    facts = claims.groupby(fact + ["series"] * (source.overlap == "add")).ngroup()
    old = claims[facts.duplicated(keep="last")]
    new = claims.loc[claims.index.to_series().groupby(facts).shift(-1)[old.index]].set_axis(old.index)
    signs = _signs(old, new, traffic, is_count=f"bare_{traffic[0]}" not in rows)

    if source.overlap == "add":
        restated = signs["reissued"] & signs["share_a_day"] & (exports["series"].nunique() > 1)
        return rows[~claim.isin(old.index[restated])]
    restated = signs["identical"] | ((signs["reissued"] | signs["share_a_day"]) & signs["revised"])
    rivals = old.join(new["origin"].rename("later"))[~restated & (source.overlap is None)]
    adding = (
        "" if isinstance(source, OfflineSource) else ', or overlap = "add" if they count different traffic'
    )
    problems = {
        index: f"{rival['origin']} and {rival['later']} both give {rival['written_model']} on {rival['day']},"
        f' and neither shows that it restates the other; set overlap = "latest" if the newer file corrects'
        f" the older{adding}"
        for index, rival in rivals.drop_duplicates(["day", *names]).iterrows()
    }
    rows = rows.assign(problem=claim.map(problems).astype(object).combine_first(rows["problem"]))
    return rows[~claim.isin(old.index.difference(rivals.index))]


def _signs(
    old: pd.DataFrame, new: pd.DataFrame, traffic: list[str], *, is_count: bool
) -> dict[str, pd.Series]:
    """What shows, for each pair of claims, that their exports describe the same traffic."""
    pair, before, after = [old["export"], new["export"]], old[traffic[0]], new[traffic[0]]
    equal = (old[traffic].fillna(-1) == new[traffic].fillna(-1)).all(axis=1)
    agrees, by_day = equal & (old["words"] == new["words"]), [*pair, old["day"]]
    telling = before.groupby(by_day).transform("sum") >= _NO_COINCIDENCE * is_count
    reissued = (old["series"] == new["series"]) & (old["stamp"].str[:8] < new["stamp"].str[:8])
    is_later = reissued | (old["reaches"] < new["reaches"])
    return {
        "identical": agrees.groupby(pair).transform("all"),
        "share_a_day": (agrees.groupby(by_day).transform("all") & telling).groupby(pair).transform("any"),
        "reissued": reissued,
        # A file's own time is too easily reset to show which is later, but traffic only grows.
        "revised": equal
        | (is_later & ~(after < _MOST_REVISED * before * is_count))
        | (is_count & (after > before)),
    }


def _words(rows: pd.DataFrame) -> pd.Series:
    """A hash of the labels, such as a platform, that every row has and that hold no stamp or figure."""
    labels = [
        name
        for name in rows.columns
        if name.startswith(LABEL)
        and rows[name].notna().all()
        and not any(re.search(r"\d", value) for value in rows[name].unique())
    ]
    return pd.util.hash_pandas_object(rows[["day", *labels]], index=False)


def _periods(rows: pd.DataFrame, names: list[str]) -> pd.Series:
    """A row's time, or 0 throughout a day for which some export gives one figure, stamped or not."""
    times = rows.groupby(["export", "day", *names])["moment"].transform("nunique")
    by_export = rows.assign(times=times).groupby("export")
    daily = (by_export["times"].transform("max") == 1) & (by_export["day"].transform("nunique") > 1)
    return rows["moment"].mask(daily.groupby([rows[name] for name in ("day", *names)]).transform("any"), 0)


def _exports(rows: pd.DataFrame) -> pd.DataFrame:
    """Each one's last day, the date in its path (`stamp`), the rest of the path (`series`), and `rank`."""
    exports = rows.groupby("export").agg(
        exported=("exported", "max"), reaches=("day", "max"), modified=("modified", "max")
    )
    exports["stamp"], exports["series"] = zip(
        *map(_stamp, map(original_name, exports.index), exports["exported"], exports["reaches"]), strict=True
    )
    order = ["stamp"] * exports["stamp"].ne("").all().item() + ["reaches", "modified", "export"]
    return exports.sort_values(order).assign(rank=range(len(exports)))


def _stamp(path: str, exported: date, reaches: date) -> tuple[str, str]:
    if dates := _DATE.findall(path):
        return max(re.sub(r"\D", "", found) for found in dates), _DATE.sub("", path)
    if exported > date.min:  # in the form that the config gives
        return f"{exported:%Y%m%d}", re.sub(r"\d+", "", path)
    for day in (reaches + timedelta(days) for days in range(_EXPORTED_WITHIN_DAYS + 1)):
        spellings = (
            rf"(?<!\d)(?:(?:{day:%y}\D?)?{day:%m}\D?{day:%d}|{day:%d}\D?{day:%m})(?:\D?{day:%Y})?(?!\d)"
        )
        if (series := re.sub(spellings, "", path)) != path:
            return f"{day:%Y%m%d}", series
    return "", path
