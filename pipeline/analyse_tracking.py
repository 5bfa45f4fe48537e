"""Rebuild lifts, verdicts and forecasts from the stored daily figures."""

from sqlalchemy import Connection

from .config import Config


def update_tracking(conn: Connection, config: Config, *, lines: set[str] | None) -> None:
    """`lines` are the business lines whose figures changed; None means all."""
