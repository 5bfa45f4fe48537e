"""Queue alerts for their channels, and send what is queued."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from ...models.store import Store
    from ..config import Config


def queue_notifications(conn: Connection, config: Config, changes: Sequence[Any]) -> None:
    """Call inside the transaction that writes the alerts."""


def deliver(store: Store, config: Config) -> list[str]:
    """Try every unsent message; returns a line for each channel that failed."""
    return []
