"""A manifest for each day, room for more metrics, codes behind sentences, and no raw rows in old messages."""

import json
import re
from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

# Alembic loads revisions by path, so the import cannot be relative.
from aucwatch.migrations import steps  # pyright: ignore[reportMissingImports]

revision = "0002"
down_revision = "0001"

LABEL = sa.String(60).with_variant(sa.String(60, collation="utf8mb4_bin"), "mysql", "mariadb")
TEXT = sa.Text().with_variant(sa.Text(1_000_000, collation="utf8mb4_bin"), "mysql", "mariadb")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

REMOVED = "the details were removed by an upgrade, as they may have quoted the input"
QUERY = re.compile(r"(?is)[\s(]*(?:--|/\*|(?:select|with|call|exec\w*|table|values|show|pragma)[\s(*\"'`])")
# A message that quoted nothing. Any other may hold a row, a cell or a secret anywhere.
HARMLESS = re.compile(r"[^:]+ is empty; was it still being written\?")

# A report's row wins over the row counted from served logs, unless only that one gives a rate.
ONLINE_RESULTS = """
SELECT n.business_line, n.task, n.day, n.model, n.source, n.served,
       n.impressions, n.trials, n.events, n.rate, n.rate_se, n.rate_buckets,
       n.reason, n.provisional, n.partial, n.earlier_settings, n.phrases
FROM online_metrics n
WHERE (NOT n.served AND n.rate IS NOT NULL) OR NOT EXISTS (
      SELECT 1 FROM online_metrics r
      WHERE r.business_line = n.business_line AND r.task = n.task AND r.day = n.day
        AND r.model = n.model AND r.served <> n.served
        AND (r.rate IS NOT NULL OR (n.served AND n.rate IS NULL)))
"""
DAILY_FIGURES = """
SELECT f.day, f.business_line, f.task, f.model, f.source, f.basis,
       f.auc, f.auc_se, f.gauc, f.ne, f.calibration,
       n.impressions, n.trials, n.events, n.rate, n.rate_se,
       (f.provisional OR COALESCE(n.provisional, f.provisional)) AS provisional,
       (f.partial OR COALESCE(n.partial, f.partial)) AS partial
FROM offline_metrics f
LEFT JOIN online_results n
  ON n.business_line = f.business_line AND n.task = f.task AND n.day = f.day AND n.model = f.model
"""


def upgrade() -> None:
    steps.create_table(
        "sources",
        sa.Column("source", LABEL, nullable=False),
        sa.Column("side", LABEL, nullable=False),
        sa.Column("place", LABEL),
        sa.Column("day_offset", INTEGER),
        sa.PrimaryKeyConstraint("source", name="pk_sources"),
    )
    steps.add_column("source_days", sa.Column("manifest", sa.JSON()))
    steps.add_column("source_days", sa.Column("kept", LABEL))
    steps.add_column("source_days", sa.Column("unlabelled", sa.JSON()))
    steps.add_column("offline_metrics", sa.Column("earlier_settings", TEXT))
    steps.add_column("online_metrics", sa.Column("earlier_settings", TEXT))
    for table in ("offline_metrics", "offline_slices", "offline_pairs", "lifts"):
        steps.add_column(table, sa.Column("more_metrics", sa.JSON()))
    worded = ("offline_metrics", "offline_slices", "online_metrics", "lifts", "tracking", "forecasts")
    for table in (*worded, "alerts", "runs"):
        steps.add_column(table, sa.Column("phrases", sa.JSON()))
    steps.create_view("online_results", ONLINE_RESULTS)
    steps.create_view("daily_figures", DAILY_FIGURES)

    metadata = sa.MetaData()
    metadata.reflect(op.get_bind(), only=["sources", "source_days", "offline_metrics", "online_metrics"])
    metadata.reflect(op.get_bind(), only=["runs", "alerts", "outbox", "store_state"])
    _write_manifests(op.get_bind(), metadata.tables)
    _scrub_runs(op.get_bind(), metadata.tables["runs"])
    _scrub_alerts(op.get_bind(), metadata.tables)


def _json(name: str) -> sa.ColumnClause[Any]:
    """MariaDB reflects JSON as text."""
    return sa.column(name, sa.JSON())


def _write_manifests(conn: sa.Connection, tables: Any) -> None:
    offline, online, runs = tables["offline_metrics"].c, tables["online_metrics"].c, tables["runs"].c
    logs, scorers, traffic = set(), set(), {}

    def add_traffic(table: Any, size: Any) -> None:
        keys = (table.source, table.day, table.business_line, table.task)
        found: defaultdict[Any, dict[str, float]] = defaultdict(dict)
        for source, day, line, _, count in conn.execute(sa.select(*keys, sa.func.sum(size)).group_by(*keys)):
            found[source, day][line] = max(found[source, day].get(line, 0), float(count))
        traffic.update(found)

    def first_above_zero(*columns: Any) -> Any:
        return sa.func.coalesce(*(sa.func.nullif(column, 0) for column in columns), 1)

    add_traffic(offline, sa.case((offline.basis == "reported", 1), else_=first_above_zero(offline.rows)))
    add_traffic(online, first_above_zero(online.impressions, online.trials))
    for source, basis in conn.execute(sa.select(offline.source, offline.basis).distinct()):
        scorers.add(source)
        logs.update([source] if basis != "reported" else [])
    scorers.update(conn.scalars(sa.select(online.source).where(online.served == sa.true()).distinct()))

    # A day that was kept has the fingerprint of its remains, not of what its figures came from.
    last_status = {
        (source, day): status
        for source, day, status in conn.execute(
            sa.select(runs.source, runs.day, runs.status).where(runs.status != "failed").order_by(runs.id)
        )
    }
    days = sa.table("source_days", sa.column("source"), sa.column("day", sa.Date()), _json("manifest"))
    stored = tables["source_days"].c
    rows = conn.execute(sa.select(stored.source, stored.day, stored.rows, stored.fingerprint)).all()
    for source, day, count, fingerprint in rows:
        manifest: dict[str, Any] = {"traffic": traffic.get((source, day), {})}
        if source in logs:
            manifest["rows"] = count
        if (fingerprint or "").startswith("[") and last_status.get((source, day)) != "kept":
            manifest["files"] = json.loads(fingerprint)[2][0][1:]
        conn.execute(
            days.update().where(days.c.source == source, days.c.day == day).values(manifest=manifest)
        )
    conn.execute(tables["sources"].delete())
    for source in {source for source, *_ in rows}:
        side = "offline" if source in scorers else "online"
        conn.execute(tables["sources"].insert().values(source=source, side=side))


def _scrubbed(message: str, inputs: list[str]) -> str:
    """Keeps the name of the file at fault."""
    if HARMLESS.fullmatch(message):
        return message
    named = [name for name in inputs if message.startswith(name)]
    return f"{max(named, key=len)}: {REMOVED}" if named else REMOVED


def _scrub_runs(conn: sa.Connection, table: sa.Table) -> None:
    runs = sa.table(table.name, sa.column("id"), sa.column("status"), sa.column("error"), _json("inputs"))
    for number, status, error, inputs in conn.execute(sa.select(runs)).all():
        changes: dict[str, Any] = {}
        names = ["the query" if QUERY.match(name) else name for name in inputs or ()]
        if names != (inputs or []):
            changes["inputs"] = names
        if error and status == "failed":
            changes["error"] = _scrubbed(error, names)
        if changes:
            conn.execute(runs.update().where(runs.c.id == number).values(changes))


def _scrub_alerts(conn: sa.Connection, tables: Any) -> None:
    """A failure that still holds is described anew by the next run."""
    alerts = sa.table("alerts", *map(sa.column, ("id", "kind", "summary")), _json("diagnosis"))
    outbox = sa.table(
        "outbox", sa.column("alert_id"), sa.column("channel"), sa.column("number"), _json("content")
    )
    for alert_id, _, summary, diagnosis in conn.execute(
        sa.select(alerts).where(alerts.c.kind == "run_failed")
    ).all():
        heading = re.match(r"(?s)Source .*? failed for [\w ,-]*?\d{4}-\d\d-\d\d(?=: )", summary)
        summary = f"{heading[0]}: {REMOVED}" if heading else REMOVED
        diagnosis = [cause | {"evidence": REMOVED} for cause in diagnosis]
        conn.execute(
            alerts.update().where(alerts.c.id == alert_id).values(summary=summary, diagnosis=diagnosis)
        )
        for _, channel, number, content in conn.execute(
            sa.select(outbox).where(outbox.c.alert_id == alert_id)
        ).all():
            message = (outbox.c.alert_id == alert_id, outbox.c.channel == channel, outbox.c.number == number)
            conn.execute(outbox.update().where(*message).values(content=content | {"text": summary}))

    state = tables["store_state"]
    entry = state.c.name == "source_problems"
    if problems := json.loads(conn.scalar(sa.select(state.c.value).where(entry)) or "[]"):
        problems = [
            [*where, kind, REMOVED if kind == "run_failed" else text] for *where, kind, text in problems
        ]
        conn.execute(state.update().where(entry).values(value=json.dumps(problems)))
