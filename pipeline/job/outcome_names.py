"""Let a source's stored days follow an outcome's new name, before any of them is read again."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import date

from sqlalchemy import Connection

from ...models import ledger, renames
from ...models.ledger import StoredDay
from ...models.store import Store
from ..sources.source import Source
from .manifest import Manifest, Settings

log = logging.getLogger("aucwatch")

_BY_OUTCOME = ("outcomes", "columns", "values", "join")  # the settings whose keys may be outcomes


def follow_outcomes(store: Store, source: Source, days: Mapping[date, StoredDay]) -> dict[date, StoredDay]:
    """Returns the days that have changed."""
    heirs = {day: found for day, stored in days.items() if (found := _heirs(Manifest.of(stored), source))}

    def follow(conn: Connection) -> dict[date, StoredDay]:
        renames.mark_lines_due(conn, source.source.name)
        return {day: _follow(conn, source, day, days[day], heirs[day]) for day in heirs}

    changed = store.writing(follow) if heirs else {}
    if days:
        newest = changed.get(max(days), days[max(days)])
        _warn_of_strangers(source, Manifest.of(newest).settings or {})
    return changed


def _heirs(manifest: Manifest, source: Source) -> dict[str, str]:
    """By stored name. Besides `formerly`, the one new outcome that is read from the same column."""
    then, now, config = manifest.settings or {}, source.settings, source.config
    left, new = _only_in(then, now, "outcomes"), _only_in(now, then, "outcomes")
    pairs = [(old, name) for old in left for name in new if _column(then, old) == _column(now, name)]
    olds, names = [old for old, _ in pairs], [name for _, name in pairs]
    heirs = {name: old for old, name in pairs if olds.count(old) == names.count(name) == 1}
    if manifest.rows is None:  # only a report could give an amount as a task's count
        left += _only_in(then, now, "tasks")
    heirs |= {name: old for name in new for old in (name, *config.outcomes[name].formerly) if old in left}
    return {old: name for name, old in heirs.items()}


def _only_in(settings: Settings, others: Settings, section: str) -> list[str]:
    keys = settings.keys() - others.keys()
    return sorted(key.removeprefix(f"{section}.") for key in keys if key.startswith(f"{section}."))


def _column(settings: Settings, outcome: str) -> str:
    return settings.get(f"columns.{outcome}") or settings[f"outcomes.{outcome}"]


def _follow(
    conn: Connection, source: Source, day: date, stored: StoredDay, heirs: Mapping[str, str]
) -> StoredDay:
    name, manifest = source.source.name, Manifest.of(stored)
    then = manifest.settings or {}
    settings = {_renamed(key, heirs): value for key, value in then.items()}
    for old, new in heirs.items():
        was_task = settings.pop(f"tasks.{old}", None) is not None
        (renames.task_to_outcome if was_task else renames.rename_outcome)(conn, name, day, old, new)
        if was_task or _column(then, old) == _column(source.settings, new):
            settings[f"outcomes.{new}"] = source.settings[f"outcomes.{new}"]
    accounts = {heirs.get(event, event): dict(each) for event, each in (stored.label_matches or {}).items()}
    for account in accounts.values():
        if "outcomes" in account:
            account["outcomes"] = [heirs.get(outcome, outcome) for outcome in account["outcomes"]]
    stored = stored._replace(
        manifest=asdict(replace(manifest, settings=settings)),
        label_matches=accounts or None,
        digest=stored.digest and "renamed",  # the results are no longer those that were read
    )
    ledger.update_day(conn, name, day, **stored._asdict())
    return stored


def _renamed(setting: str, heirs: Mapping[str, str]) -> str:
    section, *keys = setting.split(".")
    return ".".join([section, heirs.get(keys[0], keys[0]), *keys[1:]]) if section in _BY_OUTCOME else setting


def _warn_of_strangers(source: Source, then: Settings) -> None:
    for new in _only_in(source.settings, then, "outcomes"):
        for old in _only_in(then, source.settings, "outcomes"):
            message = (
                '%s: the outcome %s is new, and %s has left the config; if they are one, set formerly = "%s"'
            )
            log.warning(message, source.source.name, new, old, old)
