"""Every table of the store. Importing a module registers its tables on `Base.metadata`."""

from . import alerts, ledger, outbox, tracking
from . import metrics as figures
from .base import Base

__all__ = ["Base", "alerts", "figures", "ledger", "outbox", "tracking"]
