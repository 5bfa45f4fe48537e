"""The first tables, and the view that joins offline and online figures."""

import sqlalchemy as sa
from alembic import op

# Alembic loads revisions by path, so the import cannot be relative.
from aucwatch.migrations import steps  # pyright: ignore[reportMissingImports]

revision = "0001"
down_revision = None

LABEL = sa.String(60).with_variant(sa.String(60, collation="utf8mb4_bin"), "mysql", "mariadb")
NAME = sa.String(190).with_variant(sa.String(190, collation="utf8mb4_bin"), "mysql", "mariadb")
TEXT = sa.Text().with_variant(sa.Text(1_000_000, collation="utf8mb4_bin"), "mysql", "mariadb")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

DAILY_FIGURES = """
SELECT f.day, f.business_line, f.task, f.model, f.source, f.basis,
       f.auc, f.auc_se, f.gauc, f.ne, f.calibration,
       n.impressions, n.trials, n.events, n.rate, n.rate_se,
       (f.provisional OR COALESCE(n.provisional, f.provisional)) AS provisional,
       (f.partial OR COALESCE(n.partial, f.partial)) AS partial
FROM offline_metrics f
LEFT JOIN online_metrics n
  ON n.business_line = f.business_line AND n.task = f.task AND n.day = f.day AND n.model = f.model
 AND ((NOT n.served AND n.rate IS NOT NULL) OR NOT EXISTS (
       SELECT 1 FROM online_metrics r
       WHERE r.business_line = n.business_line AND r.task = n.task AND r.day = n.day
         AND r.model = n.model AND r.served <> n.served
         AND (r.rate IS NOT NULL OR (n.served AND n.rate IS NULL))))
"""


def upgrade() -> None:
    steps.create_table(
        "alerts",
        sa.Column("id", LABEL, nullable=False),
        sa.Column("kind", LABEL, nullable=False),
        sa.Column("pattern", LABEL, nullable=False),
        sa.Column("severity", LABEL, nullable=False),
        sa.Column("business_line", NAME),
        sa.Column("model", NAME),
        sa.Column("task", LABEL),
        sa.Column("source", LABEL),
        sa.Column("signal", LABEL, nullable=False),
        sa.Column("began", sa.Date(), nullable=False),
        sa.Column("fired", sa.Date(), nullable=False),
        sa.Column("last_seen", sa.Date(), nullable=False),
        sa.Column("resolved", sa.Date()),
        sa.Column("resolution", TEXT),
        sa.Column("state", LABEL, nullable=False),
        sa.Column("summary", TEXT, nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.Column("diagnosis", sa.JSON(), nullable=False),
        sa.Column("acknowledged_at", sa.DateTime()),
        sa.Column("silenced_until", sa.DateTime()),
        sa.Column("closed_at", sa.DateTime()),
        sa.Column("handled_by", TEXT),
        sa.Column("note", TEXT),
        sa.Column("announced", LABEL),
        sa.Column("announcements", INTEGER, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_alerts"),
    )
    steps.create_index("ix_alerts_business_line", "alerts", ["business_line"])
    steps.create_table(
        "analysis_due",
        sa.Column("business_line", NAME, nullable=False),
        sa.PrimaryKeyConstraint("business_line", name="pk_analysis_due"),
    )
    steps.create_table(
        "forecast_record",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("online_lift", sa.Double(), nullable=False),
        sa.Column("online_lift_se", sa.Double()),
        sa.Column("covered", sa.Boolean(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("score_without_auc", sa.Double(), nullable=False),
        sa.Column("lift", sa.Double()),
        sa.Column("lift_low", sa.Double()),
        sa.Column("lift_high", sa.Double()),
        sa.Column("chance_positive", sa.Double()),
        sa.Column("experiments", INTEGER, nullable=False),
        sa.Column("number", INTEGER, autoincrement=False, nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("baseline", NAME, nullable=False),
        sa.Column("first_day", sa.Date()),
        sa.Column("last_day", sa.Date()),
        sa.Column("source", LABEL),
        sa.Column("basis", LABEL),
        sa.Column("auc_delta", sa.Double()),
        sa.Column("auc_delta_se", sa.Double()),
        sa.PrimaryKeyConstraint("business_line", "task", "number", name="pk_forecast_record"),
    )
    steps.create_table(
        "forecasts",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("reason", TEXT),
        sa.Column("lift", sa.Double()),
        sa.Column("lift_low", sa.Double()),
        sa.Column("lift_high", sa.Double()),
        sa.Column("chance_positive", sa.Double()),
        sa.Column("experiments", INTEGER, nullable=False),
        sa.Column("number", INTEGER, autoincrement=False, nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("baseline", NAME, nullable=False),
        sa.Column("first_day", sa.Date()),
        sa.Column("last_day", sa.Date()),
        sa.Column("source", LABEL),
        sa.Column("basis", LABEL),
        sa.Column("auc_delta", sa.Double()),
        sa.Column("auc_delta_se", sa.Double()),
        sa.PrimaryKeyConstraint("business_line", "task", "number", name="pk_forecasts"),
    )
    steps.create_table(
        "leases",
        sa.Column("name", LABEL, nullable=False),
        sa.Column("holder", LABEL, nullable=False),
        sa.Column("host", TEXT, nullable=False),
        sa.Column("pid", INTEGER, nullable=False),
        sa.Column("heartbeat", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_leases"),
    )
    steps.create_table(
        "lifts",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("origin", LABEL, nullable=False),
        sa.Column("days", INTEGER),
        sa.Column("running", sa.Boolean(), nullable=False),
        sa.Column("auc_delta_low", sa.Double()),
        sa.Column("auc_delta_high", sa.Double()),
        sa.Column("relaimpr", sa.Double()),
        sa.Column("relaimpr_low", sa.Double()),
        sa.Column("relaimpr_high", sa.Double()),
        sa.Column("gauc_delta", sa.Double()),
        sa.Column("gauc_delta_se", sa.Double()),
        sa.Column("gauc_sampling_rate", sa.Double()),
        sa.Column("ne_delta", sa.Double()),
        sa.Column("ne_delta_se", sa.Double()),
        sa.Column("online_lift", sa.Double()),
        sa.Column("online_lift_se", sa.Double()),
        sa.Column("online_lift_low", sa.Double()),
        sa.Column("online_lift_high", sa.Double()),
        sa.Column("per_impression_lift", sa.Double()),
        sa.Column("per_impression_lift_se", sa.Double()),
        sa.Column("first_share", sa.Double()),
        sa.Column("last_share", sa.Double()),
        sa.Column("split_changed", sa.Boolean()),
        sa.Column("errors_from", LABEL),
        sa.Column("auc_error_correlation", sa.Double()),
        sa.Column("gauc_error_correlation", sa.Double()),
        sa.Column("ne_error_correlation", sa.Double()),
        sa.Column("usable", sa.Boolean(), nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.Column("reason", TEXT),
        sa.Column("number", INTEGER, autoincrement=False, nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("baseline", NAME, nullable=False),
        sa.Column("first_day", sa.Date()),
        sa.Column("last_day", sa.Date()),
        sa.Column("source", LABEL),
        sa.Column("basis", LABEL),
        sa.Column("auc_delta", sa.Double()),
        sa.Column("auc_delta_se", sa.Double()),
        sa.PrimaryKeyConstraint("business_line", "task", "number", name="pk_lifts"),
    )
    steps.create_table(
        "offline_curves",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("source", LABEL, nullable=False),
        sa.Column("thresholds", sa.JSON(), nullable=False),
        sa.Column("max_score", sa.Double(), nullable=False),
        sa.Column("positives", sa.JSON(), nullable=False),
        sa.Column("negatives", sa.JSON(), nullable=False),
        sa.Column("predicted", sa.JSON()),
        sa.PrimaryKeyConstraint("business_line", "task", "day", "model", "source", name="pk_offline_curves"),
    )
    steps.create_index("ix_offline_curves_day", "offline_curves", ["day"])
    steps.create_table(
        "offline_metrics",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("source", LABEL, nullable=False),
        sa.Column("basis", LABEL, nullable=False),
        sa.Column("min_score", sa.Double()),
        sa.Column("max_score", sa.Double()),
        sa.Column("sampling_rate", sa.Double()),
        sa.Column("auc_buckets", sa.LargeBinary()),
        sa.Column("gauc_buckets", sa.LargeBinary()),
        sa.Column("ne_buckets", sa.LargeBinary()),
        sa.Column("provisional", sa.Boolean(), nullable=False),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.Column("rows", INTEGER),
        sa.Column("positives", INTEGER),
        sa.Column("excluded", INTEGER),
        sa.Column("auc", sa.Double()),
        sa.Column("auc_se", sa.Double()),
        sa.Column("gauc", sa.Double()),
        sa.Column("gauc_se", sa.Double()),
        sa.Column("gauc_coverage", sa.Double()),
        sa.Column("logloss", sa.Double()),
        sa.Column("ne", sa.Double()),
        sa.Column("ne_se", sa.Double()),
        sa.Column("calibration", sa.Double()),
        sa.Column("weight", sa.Double()),
        sa.Column("base_rate", sa.Double()),
        sa.Column("mean_score", sa.Double()),
        sa.Column("reason", TEXT),
        sa.PrimaryKeyConstraint("business_line", "task", "day", "model", "source", name="pk_offline_metrics"),
    )
    steps.create_index("ix_offline_metrics_day", "offline_metrics", ["day"])
    steps.create_table(
        "offline_pairs",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("source", LABEL, nullable=False),
        sa.Column("other", NAME, nullable=False),
        sa.Column("rows", INTEGER, nullable=False),
        sa.Column("auc", sa.Double()),
        sa.Column("other_auc", sa.Double()),
        sa.Column("auc_covariance", sa.Double()),
        sa.Column("auc_delta", sa.Double()),
        sa.Column("auc_delta_se", sa.Double()),
        sa.Column("gauc_delta", sa.Double()),
        sa.Column("gauc_delta_se", sa.Double()),
        sa.Column("ne_delta", sa.Double()),
        sa.Column("ne_delta_se", sa.Double()),
        sa.Column("auc_delta_buckets", sa.LargeBinary()),
        sa.Column("gauc_delta_buckets", sa.LargeBinary()),
        sa.Column("ne_delta_buckets", sa.LargeBinary()),
        sa.PrimaryKeyConstraint(
            "business_line", "task", "day", "model", "source", "other", name="pk_offline_pairs"
        ),
    )
    steps.create_index("ix_offline_pairs_day", "offline_pairs", ["day"])
    steps.create_table(
        "offline_slices",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("source", LABEL, nullable=False),
        sa.Column("slice", LABEL, nullable=False),
        sa.Column("value", NAME, nullable=False),
        sa.Column("rows", INTEGER),
        sa.Column("positives", INTEGER),
        sa.Column("excluded", INTEGER),
        sa.Column("auc", sa.Double()),
        sa.Column("auc_se", sa.Double()),
        sa.Column("gauc", sa.Double()),
        sa.Column("gauc_se", sa.Double()),
        sa.Column("gauc_coverage", sa.Double()),
        sa.Column("logloss", sa.Double()),
        sa.Column("ne", sa.Double()),
        sa.Column("ne_se", sa.Double()),
        sa.Column("calibration", sa.Double()),
        sa.Column("weight", sa.Double()),
        sa.Column("base_rate", sa.Double()),
        sa.Column("mean_score", sa.Double()),
        sa.Column("reason", TEXT),
        sa.PrimaryKeyConstraint(
            "business_line", "task", "day", "model", "source", "slice", "value", name="pk_offline_slices"
        ),
    )
    steps.create_index("ix_offline_slices_day", "offline_slices", ["day"])
    steps.create_table(
        "online_metrics",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("source", LABEL, nullable=False),
        sa.Column("served", sa.Boolean(), nullable=False),
        sa.Column("impressions", sa.Double()),
        sa.Column("trials", sa.Double()),
        sa.Column("events", sa.Double()),
        sa.Column("rate", sa.Double()),
        sa.Column("rate_se", sa.Double()),
        sa.Column("rate_buckets", sa.LargeBinary()),
        sa.Column("reason", TEXT),
        sa.Column("provisional", sa.Boolean(), nullable=False),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("business_line", "task", "day", "model", "source", name="pk_online_metrics"),
    )
    steps.create_index("ix_online_metrics_day", "online_metrics", ["day"])
    steps.create_table(
        "outbox",
        sa.Column("alert_id", LABEL, nullable=False),
        sa.Column("channel", LABEL, nullable=False),
        sa.Column("number", INTEGER, autoincrement=False, nullable=False),
        sa.Column("event", LABEL, nullable=False),
        sa.Column("content", sa.JSON(), nullable=False),
        sa.Column("state", LABEL, nullable=False),
        sa.Column("attempts", INTEGER, nullable=False),
        sa.Column("error", TEXT),
        sa.Column("queued", sa.DateTime(), nullable=False),
        sa.Column("tried", sa.DateTime()),
        sa.PrimaryKeyConstraint("alert_id", "channel", "number", name="pk_outbox"),
    )
    steps.create_index("ix_outbox_state", "outbox", ["state"])
    steps.create_table(
        "runs",
        sa.Column("id", INTEGER, nullable=False),
        sa.Column("source", LABEL, nullable=False),
        sa.Column("day", sa.Date()),
        sa.Column("status", LABEL, nullable=False),
        sa.Column("started", sa.DateTime(), nullable=False),
        sa.Column("finished", sa.DateTime(), nullable=False),
        sa.Column("rows", INTEGER),
        sa.Column("error", TEXT),
        sa.Column("inputs", sa.JSON()),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
    )
    steps.create_index("ix_runs_day", "runs", ["day"])
    steps.create_table(
        "source_days",
        sa.Column("source", LABEL, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("rows", INTEGER, nullable=False),
        sa.Column("hours", sa.JSON()),
        sa.Column("partial", sa.Boolean(), nullable=False),
        sa.Column("fingerprint", TEXT),
        sa.Column("digest", LABEL),
        sa.Column("read_on", sa.Date(), nullable=False),
        sa.Column("label_matches", sa.JSON()),
        sa.PrimaryKeyConstraint("source", "day", name="pk_source_days"),
    )
    steps.create_table(
        "source_reads",
        sa.Column("source", LABEL, nullable=False),
        sa.Column("fingerprint", LABEL, nullable=False),
        sa.Column("days", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("source", "fingerprint", name="pk_source_reads"),
    )
    steps.create_table(
        "store_state",
        sa.Column("name", LABEL, nullable=False),
        sa.Column("value", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_store_state"),
    )
    steps.create_table(
        "tracking",
        sa.Column("business_line", NAME, nullable=False),
        sa.Column("task", LABEL, nullable=False),
        sa.Column("metric", LABEL, nullable=False),
        sa.Column("view", LABEL, nullable=False),
        sa.Column("model", NAME, nullable=False),
        sa.Column("source", LABEL),
        sa.Column("basis", LABEL),
        sa.Column("n", INTEGER, nullable=False),
        sa.Column("r", sa.Double()),
        sa.Column("r_low", sa.Double()),
        sa.Column("r_high", sa.Double()),
        sa.Column("verdict", LABEL, nullable=False),
        sa.Column("reason", TEXT),
        sa.Column("outliers", INTEGER),
        sa.Column("agreed", INTEGER),
        sa.Column("agreement", sa.Double()),
        sa.Column("agreement_low", sa.Double()),
        sa.Column("agreement_high", sa.Double()),
        sa.Column("exchange_rate", sa.Double()),
        sa.Column("exchange_low", sa.Double()),
        sa.Column("exchange_high", sa.Double()),
        sa.Column("exchange_intercept", sa.Double()),
        sa.Column("exchange_reason", TEXT),
        sa.PrimaryKeyConstraint("business_line", "task", "metric", "view", "model", name="pk_tracking"),
    )
    steps.create_view("daily_figures", DAILY_FIGURES)
    if not op.get_bind().scalar(sa.text("SELECT COUNT(*) FROM store_state")):
        # Writers take turns by locking this row.
        op.execute("INSERT INTO store_state (name, value) VALUES ('version', '')")
