"""Every run warns of names that match nothing. Finding them scans the results, so the last answer is kept."""

import json
from datetime import date

from sqlalchemy import Connection

from ...models import state, writes
from ...models.series import stored_metrics, stored_series
from ..common.digests import digest
from ..config import Config
from ..sources.reports.past_files import past_fingerprint
from ..unmatched import unmatched_names
from ..unmatched.definitions import defined_metrics

_STATE = "name_warnings"


def name_warnings(conn: Connection, config: Config, today: date, *, has_failures: bool) -> list[str]:
    """Call it before the analysis, which clears the record of what has changed."""
    inputs = digest(repr(config), today, has_failures, past_fingerprint(config))
    last_inputs, warnings = json.loads(state.get(conn, _STATE) or "[null, []]")
    if inputs != last_inputs or writes.analysis_due(conn):
        metrics = None if has_failures else stored_metrics(conn, defined_metrics(config))
        found = unmatched_names(config, stored_series(conn), metrics)
        warnings = [*map(config.without_secrets, found)]
        state.put(conn, _STATE, json.dumps([inputs, warnings]))
    return warnings
