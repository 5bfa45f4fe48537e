"""What a trial made of a source's requests, outcomes and metrics, for `check`."""

from collections.abc import Iterator

from ...models.results import Row
from ..sources.parsing.columns import listed
from .trial import Trial


def understood(trial: Trial) -> Iterator[str]:
    offline, online = (
        [row for results in trial.results for row in getattr(results, side)] for side in ("offline", "online")
    )
    config = trial.source.config
    if trial.kind == "scored log" and trial.preview:
        yield f"requests: {_requests(trial, offline)}"
    if trial.kind == "AUC table" and offline:
        given = [name for name in config.all_metrics if any(row.get(name) is not None for row in offline)]
        yield f"metrics: {listed(given)}"
    for name in config.outcomes if trial.results else ():
        if amounts := [row for row in online if row["task"] == name]:
            yield f"{name}: {_amounts(amounts)}"
        elif trial.kind == "scored log" and any(row.get(f"{name}_auc") is not None for row in offline):
            yield f"{name}: gives {name}_auc; with `served = true`, the online {name} too"


def _requests(trial: Trial, offline: list[Row]) -> str:
    assert trial.preview
    rows, roles = trial.preview.rows, trial.preview.roles
    if "request" in rows:
        origin, key = f"by {roles.get('request', 'request')}", rows.columns.intersection(["user", "request"])
    elif "list" in rows:
        origin, key = "a row each", ["list"]
    else:
        return 'none; for request AUC and NDCG, name their id with columns = { request = "..." }'
    found = f"{origin}, with {rows.groupby(list(key), dropna=False).size().mean():.1f} items on average"
    found += " in the first rows"
    covered = [share for row in offline if (share := row.get("request_coverage")) is not None]
    return f"{found}; request AUC covers up to {max(covered):.0%} of a model's rows" if covered else found


def _amounts(rows: list[Row]) -> str:
    total = f"{sum(row['events'] or 0 for row in rows):,.2f} in all"
    if not (known := [row for row in rows if row.get("rate") is not None]):
        return f"{total}, but no amount per impression, for want of impressions or of a file's amounts"
    rate = sum(row["events"] for row in known) / sum(row["trials"] for row in known)
    return f"{total}, {rate:.4g} per impression"
