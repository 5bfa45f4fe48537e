"""Outcomes, in the online results and in all that is concluded from them, and paired differences by slice."""

import sqlalchemy as sa
from alembic import op

# Alembic loads revisions by path, so the import cannot be relative.
from aucwatch.migrations import steps  # pyright: ignore[reportMissingImports]

revision = "0003"
down_revision = "0002"

LABEL = sa.String(60).with_variant(sa.String(60, collation="utf8mb4_bin"), "mysql", "mariadb")
NAME = sa.String(190).with_variant(sa.String(190, collation="utf8mb4_bin"), "mysql", "mariadb")
INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# A report's row wins over the row counted from served logs, unless only that one gives a result. An amount
# of 0 is none: it is how a column reads that has yet to be filled in.
_HAS_RESULT = "({0}.rate IS NOT NULL AND ({0}.rate <> 0 OR NOT COALESCE({0}.is_amount, FALSE)))"
ONLINE_RESULTS = f"""
SELECT n.business_line, n.task, n.day, n.model, n.source, n.served,
       n.impressions, n.trials, n.events, n.rate, n.rate_se, n.rate_buckets,
       n.reason, n.provisional, n.partial, n.earlier_settings, n.phrases, n.is_amount
FROM online_metrics n
WHERE (NOT n.served AND {_HAS_RESULT.format("n")}) OR NOT EXISTS (
      SELECT 1 FROM online_metrics r
      WHERE r.business_line = n.business_line AND r.task = n.task AND r.day = n.day
        AND r.model = n.model AND r.served <> n.served
        AND ({_HAS_RESULT.format("r")} OR (n.served AND NOT {_HAS_RESULT.format("n")})))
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
    steps.drop_view("daily_figures")  # PostgreSQL keeps a view that another reads
    steps.add_column("online_metrics", sa.Column("is_amount", sa.Boolean()))
    steps.create_view("online_results", ONLINE_RESULTS)
    steps.create_view("daily_figures", DAILY_FIGURES)

    for table in ("lifts", "tracking", "forecasts", "forecast_record"):
        steps.add_key_column(table, sa.Column("outcome", LABEL), copy_of="task")
    steps.add_column("alerts", sa.Column("outcome", LABEL))
    op.execute("UPDATE alerts SET outcome = task")
    _create_slice_pairs()
    _add_tracking_columns()


def _add_tracking_columns() -> None:
    steps.add_column("lifts", sa.Column("share", sa.Double()))
    text = sa.Text().with_variant(sa.Text(1_000_000, collation="utf8mb4_bin"), "mysql", "mariadb")
    kinds = {"exchange_step": sa.Double(), "metric_rank": INTEGER, "calls": INTEGER, "calls_right": INTEGER}
    kinds |= {"call_skill": sa.Double(), "within_chance": sa.Boolean(), "ranking": text}
    for name, kind in kinds.items():
        steps.add_column("tracking", sa.Column(name, kind))
    op.execute(
        "UPDATE tracking SET exchange_step = CASE metric WHEN 'ne' THEN -0.001 ELSE 0.001 END "
        "WHERE exchange_rate IS NOT NULL"
    )


def _create_slice_pairs() -> None:
    key = {"business_line": NAME, "task": LABEL, "day": sa.Date(), "model": NAME, "source": LABEL}
    key |= {"number": INTEGER}
    required = key | {"other": NAME, "slice": LABEL, "value": NAME, "rows": INTEGER}
    deltas = [f"{metric}_delta{suffix}" for metric in ("auc", "gauc", "ne") for suffix in ("", "_se")]
    steps.create_table(
        "offline_slice_pairs",
        *(sa.Column(name, kind, nullable=False, autoincrement=False) for name, kind in required.items()),
        *(sa.Column(name, sa.Double()) for name in ("auc", "other_auc", "auc_covariance", *deltas)),
        sa.Column("more_metrics", sa.JSON()),
        sa.PrimaryKeyConstraint(*key, name="pk_offline_slice_pairs"),
    )
    steps.create_index("ix_offline_slice_pairs_day", "offline_slice_pairs", ["day"])
