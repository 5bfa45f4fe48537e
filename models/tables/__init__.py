"""Every table of the store. Importing a module registers its tables on `Base.metadata`."""

from . import alerts, figures, ledger, outbox, tracking
from .base import Base

__all__ = ["Base", "alerts", "figures", "ledger", "outbox", "tracking"]
