"""Which rows a reader asks for."""

from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from ..common.errors import ConfigError

DAILY_FILTERS = ("business_line", "task", "first", "last", "model", "source")


@dataclass(frozen=True)
class Selection:
    """None leaves a filter off."""

    business_line: str | None = None
    task: str | None = None
    first: date | None = None
    last: date | None = None
    model: str | tuple[str, ...] | None = None  # daily results can be selected for several
    source: str | None = None
    outcome: str | None = None  # an outcome's name, or a task's for its own rate
    view: str | None = None  # of a verdict: lift or daily

    def only(self, what: str, *usable: str) -> dict[str, Any]:
        """The filters that are on. Refuses one that the table `what` would otherwise ignore."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        for name in given.keys() - usable:
            noun = "day" if name in ("first", "last") else name.replace("_", " ")
            raise ConfigError(f"`show {what}` cannot be filtered by {noun}")
        return given
