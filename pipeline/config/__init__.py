"""The user's `aucwatch.toml`, checked."""

from .load import load_config
from .outcomes import Outcome
from .root import Config
from .sources import OfflineSource, OnlineSource, SourceConfig
from .tasks import Task

__all__ = ["Config", "OfflineSource", "OnlineSource", "Outcome", "SourceConfig", "Task", "load_config"]
