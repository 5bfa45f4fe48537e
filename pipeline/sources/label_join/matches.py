"""What a day's stored `label_matches` tell about its label logs.

For each event, a day stores `logged`, its own distinct events, and `matched`, how many events of each day its
impressions took. By days after it, `rows` are the label log's rows and `missing` the days that the log lacks.
A log that gives amounts adds its `outcomes`, and `events`, which counts each of an impression's orders.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from typing import Any

UNDATED = "undated"  # stands for the event day when a label log has no times


def match_rates(stored: Mapping[date, Mapping[str, Any] | None]) -> dict[date, dict[str, float]]:
    """The share of each day's events that found their impression, on that day or an earlier one."""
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
