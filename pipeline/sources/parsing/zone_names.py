"""Times that end in the name of their zone, such as Asia/Tokyo or JST."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from .cells import BadValueError
from .zones import to_instants

# Hours from UTC -> the abbreviations that mean nothing else in common use.
_ABBREVIATIONS = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "PDT MST",
    -6: "MDT",
    -5: "EST CDT",
    -4: "EDT",
    -3: "BRT ART",
    0: "UTC GMT UT Z WET",
    1: "CET BST WEST WAT",
    2: "CEST EET SAST CAT",
    3: "EEST MSK TRT EAT",
    5: "PKT",
    7: "ICT WIB",
    8: "HKT SGT MYT PHT AWST WITA",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_OFFSETS = {name: int(hours * 3600) for hours, names in _ABBREVIATIONS.items() for name in names.split()}


def instants_in(name: str, wall: np.ndarray, per_second: int, own_zones: Iterable[str]) -> np.ndarray:
    """An abbreviation that one of the source's own zones uses has that zone's meaning, which settles CST."""
    year = (datetime(1970, 1, 1) + timedelta(seconds=int(wall.max()) // per_second)).year
    seasons = [datetime(year, month, 1, tzinfo=ZoneInfo(zone)) for zone in own_zones for month in (1, 7)]
    own = [season.utcoffset() or timedelta() for season in seasons if season.tzname() == name.upper()]
    if (offset := int(own[0].total_seconds()) if own else _OFFSETS.get(name.upper())) is not None:
        return wall - offset * per_second
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadValueError(
            "a time ends in a zone name that is unknown or, like CST and IST, has several meanings;"
            ' set the zone that uses it, as in naive_timezone = "Asia/Shanghai"'
        ) from None
    return to_instants(name, wall, per_second)
