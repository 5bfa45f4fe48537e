"""The match rate of a label log: the share of a day's events that found their impression."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Any

UNDATED = "undated"  # stands for the event day when a label log has no times


def match_rates(stored: Mapping[date, Mapping[str, Any] | None]) -> dict[date, dict[str, float]]:
    """From one source's `label_matches` by day. A day's events match impressions of earlier days too.

    For each event, a day stores `logged`, its own distinct events, and `matched`, how many events of each
    day its impressions took.
    """
    matched: Counter[tuple[str, str]] = Counter()
    for by_event in stored.values():
        for event, counts in (by_event or {}).items():
            matched.update({(event, event_day): count for event_day, count in counts["matched"].items()})
    return {
        day: {
            event: min(
                1.0, matched[event, UNDATED if UNDATED in counts["matched"] else str(day)] / counts["logged"]
            )
            for event, counts in (by_event or {}).items()
            if counts["logged"]
        }
        for day, by_event in stored.items()
    }
