"""The `[alerts]` section."""

from typing import Literal

from .base import Section


class AlertSettings(Section):
    sensitivity: Literal["low", "normal", "high"] = "normal"
