"""Which offline source a view rests on. Sources are never mixed within one result."""

from typing import Literal

import pandas as pd

View = Literal["daily", "lift"]

# A model's own served rows share each day's audience with its online rate, which suits the daily view.
# Two models are best compared on the same rows: a better ranker can lower its own served AUC.
PREFERRED_BASES: dict[View, tuple[str, ...]] = {
    "daily": ("served", "shared", "reported"),
    "lift": ("shared", "reported", "served"),
}
# A preferred source gives way when it holds less than this share of the days that another holds.
MIN_COVERAGE = 0.5


def choose(sources: list[tuple[str, int]], view: View, needed: int = 0) -> int:
    """The position of the best source, each given as its basis and its number of days or experiments.

    A source with fewer than are `needed` gives way to one that has enough.
    """
    most = max(days for _, days in sources)
    enough = max(MIN_COVERAGE * most, needed if most >= needed else 0)
    ranks = [(days < enough, PREFERRED_BASES[view].index(basis), -days) for basis, days in sources]
    return ranks.index(min(ranks))


def preferred_source(offline: pd.DataFrame, view: View = "daily", metric: str = "auc") -> str | None:
    """The source to show for these offline rows; None if there are none."""
    days = offline.groupby(["source", "basis"], observed=True)[metric].count()
    if days.empty:
        return None
    best = choose(list(zip(days.index.get_level_values("basis"), days, strict=True)), view)
    return days.index[best][0]
