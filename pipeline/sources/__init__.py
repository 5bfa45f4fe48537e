"""Files and queries -> checked rows under standard names, or the figures that a report states."""

from .reading import Reading
from .source import Source, open_source

__all__ = ["Reading", "Source", "open_source"]
