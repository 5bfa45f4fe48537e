"""Files of one source that give different things, such as clicks in one and revenue in another.

They describe the same traffic, so they are neither added up nor taken for corrections of each other.
"""

from collections.abc import Mapping

import pandas as pd

from ...config import Config, OfflineSource, SourceConfig

RATES = "(rates)"


def subjects_of(config: Config, source: SourceConfig) -> dict[str, str]:
    """Role -> the result that it speaks of. Counts and rates are one subject, as each gives the others."""
    if isinstance(source, OfflineSource):
        return {name: name for name in config.all_metrics}
    events = (event for task in config.all_tasks.values() for event in (task.event, task.over) if event)
    rates = [*config.all_tasks, *(f"{event}s" for event in events)]
    return dict.fromkeys(rates, RATES) | {name: name for name in config.outcomes}


def by_topic(
    frames: list[pd.DataFrame], subjects: Mapping[str, str]
) -> dict[frozenset[str], list[pd.DataFrame]]:
    """Tables that have a subject in common, directly or through another table, are of one topic."""
    given = [frozenset(subjects[role] for role in subjects if role in frame) for frame in frames]
    topics = list[frozenset[str]]()
    for own in dict.fromkeys(given):
        joined = own.union(*(topic for topic in topics if topic & own))
        topics = [*(topic for topic in topics if not topic & own), joined]
    return {
        topic: [frame for frame, own in zip(frames, given, strict=True) if own & topic] for topic in topics
    }
