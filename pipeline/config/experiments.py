"""The `[[experiments]]` and `[[past_experiments]]` sections."""

from datetime import date

from pydantic import Field

from .base import Section


class Experiment(Section):
    business_line: str
    baseline: str
    challengers: list[str] = Field(min_length=1)
    first: date = Field(alias="from")
    last: date | None = Field(default=None, alias="to")
    task: str | None = None


class PastExperiments(Section):
    path: str
