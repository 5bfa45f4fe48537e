"""Which stored days a run could bring back in full."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import date

from ...models.ledger import StoredDay
from ...models.store import Store
from ..common.errors import AucwatchError
from ..compute import compute, read_input
from ..config import Config
from ..sources.reading import readings_of
from ..sources.source import Source
from .fresh import fresh_days, source_state
from .manifest import Manifest
from .plan import Action, Options, review


def recoverable_days(
    store: Store, config: Config, name: str, stored: Mapping[date, StoredDay], days: Collection[date]
) -> set[date]:
    """Input that may have changed since it was stored is read to find out."""
    settings = next((source for source in config.sources if source.name == name), None)
    if settings is None or not days:
        return set()
    source, found = Source(config, settings), set[date]()
    held = {day for day in stored.keys() - days if not stored[day].kept}
    with suppress(AucwatchError):  # what cannot be read now is not known to be there
        state = source_state(store, source, stored, held)
        for day in () if settings.join else days:
            if not stored[day].kept and Manifest.of(stored[day]).is_intact(state.listed):
                found.add(day)
        held |= found
        doubtful = set(days) - found
        for reading in readings_of(source, min(doubtful), max(doubtful)) if doubtful else ():
            wanted = doubtful & (reading.days or doubtful)
            computed = list(compute(read_input(reading, wanted.__contains__))) if wanted else []
            held.update(results.day for results in computed)
            for results, fresh in fresh_days(reading, computed):
                if review(results.day, fresh, state, Options()).action is not Action.KEEP:
                    found.add(results.day)
    return found
