"""Verdicts and exchange rates in plain words, from rows of the table `tracking`."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd

from ..config.tasks import rate_name

Row = Mapping[str, Any] | Mapping[Hashable, Any] | pd.Series

_LIFT = {
    "tracks": "Models with a better {metric} have had a better {rate}, over {n} experiments.",
    "opposes": "Models with a better {metric} have had a worse {rate}, over {n} experiments.",
    "unrelated": "A better {metric} has said little or nothing about {rate}, over {n} experiments.",
    "unclear": "It is not yet clear whether a better {metric} brings a better {rate}: {reason}.",
}
_DAILY = {
    "tracks": "Days with a better {metric} have had a better {rate}, over {n} days.",
    "opposes": "Days with a better {metric} have had a worse {rate}, over {n} days.",
    "unrelated": "Daily moves in {metric} have said little or nothing about {rate}, over {n} days.",
    "unclear": "It is not yet clear whether daily moves in {metric} go with {rate}: {reason}.",
}


def verdict_sentence(row: Row) -> str:
    template = (_LIFT if row["view"] == "lift" else _DAILY)[row["verdict"]]
    return template.format(
        metric=row["metric"].upper(), rate=rate_name(row["task"]), n=int(row["n"]), reason=row["reason"]
    )


def exchange_sentence(row: Row) -> str:
    """For a row of the lift view."""
    if pd.isna(row["exchange_rate"]):
        return f"No exchange rate yet: {row['exchange_reason']}."
    step = "-0.001 NE" if row["metric"] == "ne" else f"+0.001 {row['metric'].upper()}"
    rate, low, high = _percentages(row["exchange_rate"], row["exchange_low"], row["exchange_high"])
    return f"{step} has been worth {rate} {rate_name(row['task'])} ({low} to {high})."


def _percentages(*values: float) -> list[str]:
    largest = max(map(abs, values))
    digits = 1 if largest >= 0.005 else 2 if largest >= 0.0005 else 3
    return [f"{value:+.{digits}%}" for value in values]
