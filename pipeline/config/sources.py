"""The `[[offline]]` and `[[online]]` sections."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr

from .base import Section, Zone

Scalar = str | int | float | bool


class Input(Section):
    """Where rows come from: files, or a query."""

    path: str | None = None
    url: SecretStr | None = None
    query: str | None = None


class Join(Input):
    """Labels kept in a log of their own."""

    on: str | list[str]
    time: str | None = None
    window_days: int = Field(default=7, ge=0)


class SourceConfig(Input):
    name: str
    engine: Literal["local", "spark"] = "local"
    table: str | None = None  # Spark only
    timezone: Zone | None = None
    start: date | None = None
    day_offset: int = 0
    marker: str | None = None  # a file, such as _SUCCESS, that says a day is completely written
    reread_days: int = Field(default=3, ge=0)  # a query has no fingerprint, so recent days are read again
    columns: dict[str, str | dict[str, str]] = {}
    values: dict[str, Scalar] = {}
    rename: dict[str, dict[str, Any]] = {}
    exclude: dict[str, list[Scalar]] = {}
    join: dict[str, Join] = {}
    positive: dict[str, Scalar | list[Scalar]] = {}  # event -> the value that means it happened
    blank_means_no: list[str] = []  # events whose blank label means that it did not happen
    max_excluded: float = Field(default=0.01, ge=0, le=1)
    negative_sampling: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}


class OnlineSource(SourceConfig):
    name: str = "online"


class OfflineSource(SourceConfig):
    name: str = "offline"
    served: bool = False
    scores: dict[str, str | dict[str, str]] = {}  # task -> column, or task -> model -> column
    slices: list[str] = []
    scores_in_sampled_space: bool = False
