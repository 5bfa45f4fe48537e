"""The `[[offline]]` and `[[online]]` sections."""

import codecs
import re
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from .base import Section, Zone, suggest
from .tasks import Task
from .time_format import checked_time_format

Scalar = str | int | float | bool | date

_MAX_LABEL_LENGTH = 60  # what the store's key columns hold
KEY_ROLES = ("time", "business_line", "model")
PLACEHOLDER = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


def _known_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}; use a name such as 'utf-8' or 'gbk'") from None


Scalars = Annotated[list[Scalar], BeforeValidator(_listed)]
Strings = Annotated[list[str], BeforeValidator(_listed)]
Label = Annotated[str, Field(min_length=1, max_length=_MAX_LABEL_LENGTH)]


class FileOptions(Section):
    """How a file writes things. Each is worked out from the file unless that is ambiguous."""

    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    separator: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    header: list[str] | None = None  # the column names of a text file that has none
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    percent: bool | None = None  # whether rates without a % sign are percentages
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    time_format: Annotated[str, AfterValidator(checked_time_format)] | None = None


class Input(FileOptions):
    """Where rows come from: files, or a query."""

    path: str | None = None
    url: SecretStr | None = None
    query: str | None = None
    s3_endpoint: str | None = None
    # The file that says a day is completely written. Default: _SUCCESS, if any day has it.
    marker: str | Literal[False] | None = None
    naive_timezone: Zone | None = None  # the zone of times that name none, if days start in another
    # How many days from its partition's date a row may lie. Default: as seen in a sample of the files.
    nearby_days: int | None = Field(default=None, ge=0, le=31)

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        if self.path and (self.query or self.url):
            raise ValueError("give either `path`, or `url` and `query`, not both")
        for name, form in PLACEHOLDER.findall(self.path or ""):
            if name not in ("date", "model", "business_line"):
                choices = suggest(name, ["date", "model", "business_line"])
                raise ValueError(f"unknown placeholder {{{name}}} in `path`; {choices}")
            if form and (name != "date" or "%" in re.sub(r"%-?[YymdH]", "", form)):
                raise ValueError(f"cannot read {{{name}:{form}}}; a date may use %Y, %y, %m, %d and %H")
        return self


class Join(Input):
    """Labels kept in a log of their own."""

    # The key's columns; as a table, the impression's column -> the label log's.
    on: Annotated[Strings, Field(min_length=1)] | Annotated[dict[str, str], Field(min_length=1)]
    time: str | None = None
    label: str | Literal[False] | None = None  # the column that says yes or no; false: every row is an event
    window_days: int = Field(default=7, ge=0, le=366)
    exclude: dict[str, Scalars] = {}
    complete: bool = False  # the log holds every event, so a day that it lacks had none

    @property
    def keys(self) -> dict[str, str]:
        return self.on if isinstance(self.on, dict) else {column: column for column in self.on}


class Renaming(Section):
    name: str = Field(min_length=1)
    first: date = Field(default=date.min, alias="from")
    last: date = Field(default=date.max, alias="to")

    @model_validator(mode="before")
    @classmethod
    def _from_plain_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check_span(self) -> Self:
        if self.first > self.last:
            raise ValueError("`from` is after `to`")
        return self


class SourceConfig(Input):
    name: Label
    formerly: Strings = []  # earlier names, whose stored days this source takes over
    engine: Literal["local", "spark"] = "local"
    table: str | None = None  # Spark only
    timezone: Zone | None = None
    start: date | None = None
    day_offset: int = Field(default=0, ge=-366, le=366)
    reread_days: int = Field(default=3, ge=0)  # a query has no fingerprint, so recent days are read again
    deadline_hours: float | None = Field(default=None, ge=0)  # overrides the top-level setting
    columns: dict[str, str | dict[str, str]] = {}
    values: dict[str, Scalar] = {}
    rename: dict[str, dict[str, Annotated[list[Renaming], BeforeValidator(_listed)]]] = {}
    exclude: dict[str, Scalars] = {}
    join: dict[str, Join] = {}
    positive: dict[str, Scalars] = {}  # event -> the values that mean it happened
    blank_means_no: Strings = []  # events whose blank label means that it did not happen
    not_amounts: Strings = []  # events that a report does count, though their numbers look like amounts
    max_excluded: float = Field(default=0.01, ge=0, le=1)
    max_shrink: float = Field(default=0, ge=0, le=1)  # the share that a stored day may lose without asking
    negative_sampling: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    overlap: Literal["latest", "add"] | None = None  # for reports that give one result twice
    repeats: Literal["count", "drop"] | None = None  # for rows or files that look like copies

    def check_names(self, tasks: dict[str, Task], outcomes: list[str], reported_fields: list[str]) -> None:
        """The checks that need the whole config."""
        events = list(dict.fromkeys(e for task in tasks.values() for e in (task.event, task.over) if e))
        roles = [*KEY_ROLES, "user", "request", "weight", *events, *outcomes]
        if isinstance(self, OfflineSource):
            roles += ["task", *reported_fields]
            scores, slices = self.scores, self.slices
        else:
            roles += ["impressions", *(f"{event}s" for event in events), *tasks]
            scores, slices = {}, []
        models = self.columns.get("model")
        for setting, given, known in [
            ("columns", self.columns, roles),
            ("columns.model", models if isinstance(models, dict) else {}, list(tasks)),
            ("values", self.values, roles + slices),
            ("rename", self.rename, ["business_line", "model", "task", *slices]),
            ("scores", scores, list(tasks)),
            ("negative_sampling", self.negative_sampling, list(tasks)),
            ("join", self.join, events + outcomes),
            ("positive", self.positive, events),
            ("blank_means_no", self.blank_means_no, events),
            ("not_amounts", self.not_amounts, events),
        ]:
            for key in given:
                if key not in known:
                    raise ValueError(
                        f"source {self.name!r}: unknown {key!r} in `{setting}`; {suggest(key, known)}"
                    )

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.engine == "local":
            if self.table:
                raise ValueError('`table` needs engine = "spark"; otherwise give `url` and `query`')
            if bool(self.url) != bool(self.query):
                raise ValueError("`url` and `query` go together")
        elif self.url or sum(map(bool, (self.path, self.table, self.query))) > 1:
            raise ValueError('engine = "spark" takes one of `path`, `table` and `query`, and no `url`')
        for name, join in self.join.items():
            if not (join.path or (join.query and (join.url or self.engine == "spark"))):
                raise ValueError(f"join.{name}: say where the rows are: `path`, or `url` and `query`")
        for role, column in self.columns.items():
            if isinstance(column, dict) and role != "model":
                raise ValueError(f"columns.{role} must name one column; only `model` may differ by task")
            if role in self.join:
                raise ValueError(f"{role} is both in `columns` and in `join`; keep one")
        return self


class OnlineSource(SourceConfig):
    name: Label = "online"


class OfflineSource(SourceConfig):
    name: Label = "offline"
    served: bool = False
    # Task -> column, or task -> model -> column. A column written `p_{model}` stands for all that match.
    scores: dict[str, str | Annotated[dict[str, str], Field(min_length=1)]] = {}
    slices: Annotated[list[Label], BeforeValidator(_listed)] = []
    scores_in_sampled_space: bool = False

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        for setting in ("served", "slices", "join"):
            if getattr(self, setting) and not self.scores:
                raise ValueError(f'`{setting}` needs scored rows; add, say, scores = {{ ctr = "pctr" }}')
        if self.scores_in_sampled_space and not self.negative_sampling:
            raise ValueError("`scores_in_sampled_space` needs `negative_sampling`")
        if len(set(self.slices)) < len(self.slices):
            raise ValueError("`slices` names a column twice")
        return self
