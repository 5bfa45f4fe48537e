"""Which stored days a run could bring back in full."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date

from ...models.ledger import StoredDay
from ..common.errors import AucwatchError
from ..config import Config
from ..sources import open_source
from .fresh import fresh_days, listed_partitions
from .manifest import Manifest
from .plan import Action, Options, SourceState, review


def recoverable_days(
    config: Config, name: str, stored: Mapping[date, StoredDay], days: Collection[date]
) -> set[date]:
    """Input that may have changed since it was stored is read to find out."""
    settings = next((source for source in config.sources if source.name == name), None)
    if settings is None or not days:
        return set()
    source, found = open_source(config, settings), set[date]()
    with suppress(AucwatchError):  # what cannot be read now is not known to be there
        listed = listed_partitions(source)
        if not settings.join:
            found = {
                day for day in days if not stored[day].kept and Manifest.of(stored[day]).is_intact(listed)
            }
        doubtful = set(days) - found
        for reading in source.readings(min(doubtful), max(doubtful)) if doubtful else ():
            wanted = doubtful & (reading.days or doubtful)
            if not wanted:
                continue
            read = list(reading.summarise(wanted.__contains__))
            held = {figures.day for figures in read}
            held |= {day for day in stored.keys() - wanted if not stored[day].kept}
            state = SourceState(source.settings, stored, listed, held)
            for figures, fresh in fresh_days(reading, read):
                if review(figures.day, fresh, state, Options()).action is Action.SAVE:
                    found.add(figures.day)
    return found
