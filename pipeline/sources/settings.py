"""The settings that shape a source's results, as digests: the values may be ids or secrets."""

import re
from collections.abc import Iterator
from typing import Any

from ..common.digests import digest
from ..config import Config, OfflineSource, SourceConfig
from ..config.sources import Input

Settings = dict[str, str]  # by dotted name, such as `exclude.is_bot`; a default is left out

# These say when or how to read, and change no result.
_NOT_SHAPING = {
    *("name", "formerly", "engine", "url", "s3_endpoint", "marker", "start"),
    *("deadline_hours", "reread_days", "max_shrink"),
}
_CREDENTIAL = re.compile(r":[^/@:]*(?=@)|(?<=[?&;])[^=&;]*(?:pass|pwd|token|key|secret)[^&;]*", re.IGNORECASE)


def settings_of(config: Config, source: SourceConfig) -> Settings:
    values = _written(config, source) | {
        "join": {event: _written(config, join) for event, join in source.join.items()},
        "rename": {role: list(rules.items()) for role, rules in source.rename.items()},  # tried in order
        "timezone": source.timezone or config.timezone,
        "tasks": {name: (task.event, task.over) for name, task in config.tasks.items()},
        "outcomes": {name: outcome.column or name for name, outcome in config.outcomes.items()},
    }
    if isinstance(source, OfflineSource):
        values["metrics"] = list(config.all_metrics)  # a new one is computed for the days still held
        if source.scores:
            values["gauc_weights"] = config.gauc_weights
    return {name: digest(value)[:12] for name, value in sorted(_leaves(values))}


def _written(config: Config, place: Input) -> dict[str, Any]:
    values = place.model_dump(mode="json", exclude=_NOT_SHAPING, exclude_defaults=True)
    if place.url:  # a new password is no new database
        values["url"] = _CREDENTIAL.sub("", place.url.get_secret_value())
    if place.query:  # and a new secret in a query is no new query, though its rows may differ
        values["query"] = " ".join(config.without_secrets(place.query).split())
        values["variables"] = " ".join(place.query.split())
    return values


def _leaves(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
